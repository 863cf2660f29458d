package facts

import "time"

// AppName is `app` in claim.
type AppName struct {
	Name      string `cel:"name"`
	Namespace string `cel:"namespace"`
	Release   bool   `cel:"release"`
}

// App is `app`. The fields are explained in docs/applications.md.
type App struct {
	Name      string `cel:"name"`
	Namespace string `cel:"namespace"`
	Size      int64  `cel:"size"`

	Settled bool `cel:"settled"`
	Applied bool `cel:"applied"`
	Healthy bool `cel:"healthy"`

	Clusters []AppCluster `cel:"clusters"`
	Stages   []AppStage   `cel:"stages"`
}

// AppIn is `app` in a question about one cluster.
type AppIn struct {
	App
	Here AppHere `cel:"here"`
}

// AppCluster is an item of `app.clusters`.
type AppCluster struct {
	Name      string    `cel:"name"`
	Stage     int64     `cel:"stage"`
	Reachable bool      `cel:"reachable"`
	Applied   bool      `cel:"applied"`
	Healthy   bool      `cel:"healthy"`
	Since     time.Time `cel:"since"`
}

// AppStage is an item of `app.stages`.
type AppStage struct {
	Number   int64     `cel:"number"`
	Name     string    `cel:"name"`
	Clusters int64     `cel:"clusters"`
	Down     int64     `cel:"down"`
	Healthy  bool      `cel:"healthy"`
	Since    time.Time `cel:"since"`
	Approved bool      `cel:"approved"`
	Urgent   bool      `cel:"urgent"`
}

// AppHere is `app.here`.
type AppHere struct {
	Present    bool `cel:"present"`
	Begun      bool `cel:"begun"`
	Failed     bool `cel:"failed"`
	Unrendered bool `cel:"unrendered"`
	Data       bool `cel:"data"`
	Replaced   bool `cel:"replaced"`
	Running    bool `cel:"running"`
}
