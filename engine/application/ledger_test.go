package application_test

import (
	"slices"
	"testing"
	"time"

	"tenure.dev/tenure/engine/application"
	"tenure.dev/tenure/engine/model"
	"tenure.dev/tenure/engine/stagetest"
)

const quiet = 10 * time.Second

var (
	shop  = model.Application{Namespace: "default", Name: "shop"}
	fleet = application.Fleet{Clusters: []*model.Cluster{stagetest.Cluster("a")}, Stages: map[string]*model.Stage{"a": {Number: 1, Name: "wave=1"}}}

	healthy = application.Tally{Copies: 1, Members: 1, Applied: 1, Healthy: 1}
	failing = application.Tally{Copies: 1, Members: 1, Applied: 1}
	held    = application.Tally{Copies: 1, Members: 1, Held: 1}
)

func ref(name string) model.Ref {
	return model.Ref{Kind: "ConfigMap", Namespace: "default", Name: name}
}

// part is one of the shop, with some content in the cluster a.
func part(content string, tally application.Tally) application.Part {
	return application.Part{Application: shop, Standings: []application.Standing{{Cluster: "a", Tally: tally, Content: content}}}
}

func released(content string) application.Part {
	p := part(content, failing)
	p.Standings[0].Begins = true
	return p
}

// books is a ledger with a clock.
type books struct {
	*application.Ledger
	t   *testing.T
	now time.Time
}

// atRest returns books in which the templates x and y are healthy, and have both looked at their application.
func atRest(t *testing.T) *books {
	b := &books{Ledger: &application.Ledger{Quiet: quiet}, t: t, now: stagetest.Now}
	b.plan("x", part("1", healthy)).record()
	b.plan("y", part("1", healthy)).record()
	b.now = b.now.Add(quiet)
	b.wantWoken("x", "y")
	b.plan("x", part("1", healthy)).record()
	b.plan("y", part("1", healthy)).record()
	b.wantWoken()
	return b
}

// plan is one that has read `app`, and is yet to be recorded.
type plan struct {
	books  *books
	name   string
	ticket application.Ticket
	member *application.Member
	app    map[string]any
}

func (b *books) plan(name string, p application.Part) plan {
	ticket := b.Ticket()
	m := b.Join(ref(name), p)
	return plan{b, name, ticket, m, m.View(fleet, func() application.Part { return p }).In("a").(map[string]any)}
}

func (p plan) record() application.Outcome {
	return p.books.Record(ref(p.name), application.Report{Members: []*application.Member{p.member}}, p.ticket, p.books.now)
}

func (p plan) begun() bool { return p.app["here"].(map[string]any)["begun"] == true }

func (b *books) wantWoken(names ...string) (again time.Duration) {
	b.t.Helper()
	woken, again := b.Wake(shop, b.now)
	if !slices.EqualFunc(woken, names, func(r model.Ref, name string) bool { return r.Name == name }) {
		b.t.Fatalf("woken are %v, want %v", woken, names)
	}
	return again
}

func (b *books) want(holds bool, what string) {
	b.t.Helper()
	if !holds {
		b.t.Fatal("it is not so that " + what)
	}
}

func TestLedger(t *testing.T) {
	for name, story := range map[string]func(*books){
		"a plan that finds nothing new stirs nothing": func(b *books) {
			o := b.plan("x", part("1", healthy)).record()
			b.want(o.Stirred == nil && !o.Wait && !o.Retry && !b.Due(ref("y")), "all is at rest")
		},
		"news wakes the others, once": func(b *books) {
			b.want(b.plan("x", part("1", failing)).record().Stirred != nil, "it is stirred")
			b.wantWoken("y")
			y := b.plan("y", part("1", healthy))
			b.want(y.app["healthy"] == false && y.record().Stirred == nil, "y sees the failure, and stirs nothing")
			b.wantWoken()
		},
		"of two that recover at once, neither misses that all is well": func(b *books) {
			b.plan("x", part("1", failing)).record()
			b.plan("y", part("1", failing)).record()
			x, y := b.plan("x", part("1", healthy)), b.plan("y", part("1", healthy))
			x.record()
			y.record()
			b.wantWoken("x", "y")
		},
		"it is settled after the last edit, and not the first": func(b *books) {
			x := b.plan("x", part("2", held))
			b.want(x.app["settled"] == false, "the edit's own plan sees it")
			x.record()
			b.now = b.now.Add(quiet - time.Second)
			b.plan("y", part("2", held)).record()
			b.now = b.now.Add(time.Second)
			b.plan("x", part("2", held)).record()
			b.want(b.wantWoken() == quiet-time.Second, "it asks to be woken in time")
			b.now = b.now.Add(quiet - time.Second)
			b.want(b.wantWoken("x", "y") == 0 && b.plan("x", part("2", held)).app["settled"] == true, "it is settled")
		},
		"after a start, only a release that is under way waits for more": func(b *books) {
			b.Expect(ref("done"), application.Part{Application: shop})
			b.plan("done", part("1", healthy)).record()
			b.want(b.plan("x", part("1", healthy)).app["settled"] == true, "it is settled")
			b.Expect(ref("held"), application.Part{Application: shop})
			b.plan("held", part("2", held)).record()
			b.want(b.plan("x", part("1", healthy)).app["settled"] == false, "it is not")
		},
		"an object by itself waits for no more edits": func(b *books) {
			b.Record(ref("y"), application.Report{}, b.Ticket(), b.now)
			b.want(b.plan("x", part("2", held)).app["settled"] == true, "it is settled")
		},
		"a touched part is planned first": func(b *books) {
			b.Touch(ref("y"))
			b.want(b.plan("x", part("1", healthy)).record().Wait, "x waits")
			b.wantWoken("y")
			b.want(b.plan("y", part("1", healthy)).record().Stirred != nil, "y stirs it, although it has no news")
			b.wantWoken("x")
			b.want(!b.plan("x", part("1", healthy)).record().Wait && !b.Due(ref("x")), "x goes ahead")
		},
		"a touch during its plan needs another": func(b *books) {
			y := b.plan("y", part("1", healthy))
			b.Touch(ref("y"))
			y.record()
			b.want(b.Due(ref("y")) && b.plan("x", part("1", healthy)).record().Wait, "y is still pending")
		},
		"a plan that does not look at the others waits for none": func(b *books) {
			b.Touch(ref("y"))
			blind := plan{books: b, name: "x", ticket: b.Ticket(), member: b.Join(ref("x"), part("1", healthy))}
			b.want(!blind.record().Wait, "x goes ahead")
		},
		"an expected part holds up all, until it is found to be gone": func(b *books) {
			b.Expect(ref("z"), application.Part{Application: shop})
			b.want(b.plan("x", part("1", healthy)).record().Wait, "x waits")
			b.wantWoken("z")
			b.Record(ref("z"), application.Report{}, b.Ticket(), b.now)
			b.wantWoken("x", "y")
		},
		"one without a plan keeps none waiting, and all unhealthy": func(b *books) {
			b.Expect(ref("z"), application.Part{Application: shop})
			b.Record(ref("z"), application.Report{Stopped: true}, b.Ticket(), b.now)
			x := b.plan("x", part("1", healthy))
			b.want(x.app["healthy"] == false && !x.record().Wait, "x goes ahead, and knows")
		},
		"a plan that has missed a part is not carried out, even if that has been planned since": func(b *books) {
			b.Expect(ref("z"), application.Part{Application: shop})
			x := b.plan("x", part("1", healthy))
			b.plan("z", part("1", failing)).record()
			b.want(x.record().Wait, "x waits")
			b.wantWoken("x", "y")
		},
		"of two choices at once, the second is made again": func(b *books) {
			choosing := func(cluster string) application.Part {
				p := part("1", healthy)
				p.Chooses = true
				p.Choice = model.Choice{Round: 1, Clusters: []string{cluster}}
				return p
			}
			x, y := b.plan("x", choosing("a")), b.plan("y", choosing("b"))
			b.want(!x.record().Retry && y.record().Retry, "only y is to retry")
			b.want(b.plan("y", choosing("b")).member.LatestChoice(nil).Has("a"), "the first choice stands")
		},
		"a release that has begun is completed, and no later version follows it": func(b *books) {
			b.plan("x", part("2", held)).record()
			b.plan("y", part("2", held)).record()
			b.plan("x", released("2")).record()
			b.want(b.plan("y", part("2", held)).begun(), "it has begun for y")
			next := b.plan("y", part("3", held))
			next.record()
			b.want(!next.begun() && !b.plan("y", part("3", held)).begun(), "it has not for y's next version")
		},
		"nor one that comes while it begins": func(b *books) {
			b.plan("x", part("2", held)).record()
			b.now = b.now.Add(quiet)
			b.wantWoken("x", "y")
			x := b.plan("x", released("2"))
			b.plan("y", part("3", held)).record()
			b.want(x.record().Wait && !b.plan("y", part("3", held)).begun(), "nothing has begun")
		},
		"an approval wakes all, and only if it is new": func(b *books) {
			approvals := []model.Approval{{Application: shop, Version: b.Version(shop, false, []string{"a"})}}
			b.want(b.Approve(approvals) != nil && b.Approve(approvals) == nil, "it stirs once")
			b.wantWoken("x", "y")
		},
		"a deleted part sees it in its first plan after a start": func(b *books) {
			b.Approve([]model.Approval{{Application: shop, Stage: "wave=1", Version: b.Version(shop, false, []string{"a"})}})
			deleted := application.Part{Application: shop, Deleted: true}
			b.Expect(ref("z"), deleted)
			stages := b.plan("z", deleted).app["stages"].([]any)
			b.want(stages[0].(map[string]any)["approved"] == true, "it is approved")
		},
		"the version follows the content alone": func(b *books) {
			version := b.Version(shop, false, []string{"a"})
			b.plan("x", part("1", failing)).record()
			b.want(b.Version(shop, false, []string{"a"}) == version, "health is no part of it")
			b.plan("x", part("2", failing)).record()
			b.want(b.Version(shop, false, []string{"a"}) != version, "an edit changes it")
		},
		"wakings are paced": func(b *books) {
			b.Pace = time.Second
			b.wantWoken()
			b.plan("x", part("1", failing)).record()
			b.want(b.wantWoken() == 2*time.Second, "it asks for a second for each part")
			b.now = b.now.Add(2 * time.Second)
			b.wantWoken("y")
		},
		"nothing is kept of one that has gone": func(b *books) {
			b.Record(ref("x"), application.Report{}, b.Ticket(), b.now)
			b.Record(ref("y"), application.Report{}, b.Ticket(), b.now)
			b.want(len(b.Applications()) == 0, "the ledger is empty")
		},
	} {
		t.Run(name, func(t *testing.T) { story(atRest(t)) })
	}
}
