// Package facts has the Go types of the variables that Tenure makes up for rules. A stage fills one in, and [View] shows
// it to CEL. tenure check reads the same types, so the two cannot disagree.
//
// The tag of a field is its name in CEL. A nil pointer is a field that is absent.
package facts

import (
	"reflect"
	"time"

	"tenure.dev/tenure/rules"
)

// Types has the Go type of each such variable.
var Types = map[rules.Type]reflect.Type{
	rules.TypeCopies:         reflect.TypeFor[[]Copy](),
	rules.TypeItemOfCopies:   reflect.TypeFor[Copy](),
	rules.TypeTaints:         reflect.TypeFor[[]Taint](),
	rules.TypeReadiness:      reflect.TypeFor[Readiness](),
	rules.TypeEviction:       reflect.TypeFor[Eviction](),
	rules.TypeEvictionOrNull: reflect.TypeFor[Eviction](),
	rules.TypeData:           reflect.TypeFor[[]Data](),
	rules.TypeTakenAlong:     reflect.TypeFor[[]Object](),
	rules.TypeApp:            reflect.TypeFor[AppIn](),
	rules.TypeAppAnywhere:    reflect.TypeFor[App](),
	rules.TypeAppName:        reflect.TypeFor[AppName](),
	rules.TypeEffect:         reflect.TypeFor[Effect](),
	rules.TypeNames:          reflect.TypeFor[[]string](),
}

// These are object trees, whose schemas are elsewhere.
type (
	// Cluster is a Cluster as rules see it.
	Cluster map[string]any
	// Status is the status of an object of the template's kind.
	Status map[string]any
)

// Copy is an item of `copies`. The fields are explained in docs/status.md.
type Copy struct {
	Cluster Cluster `cel:"cluster"`
	Stage   int64   `cel:"stage"`

	Placed  bool `cel:"placed"`
	Leaving bool `cel:"leaving"`
	Held    bool `cel:"held"`

	Replicas int64 `cel:"replicas"`
	Desired  int64 `cel:"desired"`
	Raised   int64 `cel:"raised"`
	Serving  int64 `cel:"serving"`
	GivesUp  int64 `cel:"givesUp"`
	Gained   int64 `cel:"gained"`

	Reachable bool      `cel:"reachable"`
	Applied   bool      `cel:"applied"`
	Current   bool      `cel:"current"`
	Healthy   bool      `cel:"healthy"`
	Health    string    `cel:"health"`
	State     string    `cel:"state"`
	Reports   bool      `cel:"reports"`
	Since     time.Time `cel:"since"`
	Finished  bool      `cel:"finished"`

	Generation  int64  `cel:"generation"`
	Status      Status `cel:"status"`
	Data        []Data `cel:"data"`
	DataUnknown bool   `cel:"dataUnknown"`
}

// Taint is an item of `taints`.
type Taint struct {
	Key          string        `cel:"key"`
	Value        string        `cel:"value"`
	Effect       string        `cel:"effect"`
	Since        time.Time     `cel:"since"`
	ToleratedFor time.Duration `cel:"toleratedFor"`
}

// Readiness is `readiness`.
type Readiness struct {
	Since        time.Time      `cel:"since"`
	ToleratedFor *time.Duration `cel:"toleratedFor"`
}

// Eviction is `eviction`.
type Eviction struct {
	Rules            []string  `cel:"rules"`
	Reasons          []string  `cel:"reasons"`
	Reason           string    `cel:"reason"`
	Since            time.Time `cel:"since"`
	Leaving          bool      `cel:"leaving"`
	SuppressDeletion *bool     `cel:"suppressDeletion"`
}

// Data is an item of `data`.
type Data struct {
	Kind        string `cel:"kind"`
	Namespace   string `cel:"namespace"`
	Name        string `cel:"name"`
	DeletedWith bool   `cel:"deletedWith"`
	Managed     bool   `cel:"managed"`
}

// Object is an item of `takesAlong`.
type Object struct {
	APIGroup  string            `cel:"apiGroup"`
	Kind      string            `cel:"kind"`
	Namespace string            `cel:"namespace"`
	Name      string            `cel:"name"`
	Labels    map[string]string `cel:"labels"`
	Managed   bool              `cel:"managed"`
}
