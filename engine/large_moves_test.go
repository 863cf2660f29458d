package engine_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAPurgeRuleTellsLeavingCopiesApart(t *testing.T) {
	f := newFleet(t, `{name: r, when: "cluster.metadata.name == 'b'", purge: deny}`)
	f.apply(obj("Cluster z"), policy("p", selecting(web), to("a, b")), deployment(web, 2))
	f.respec(to("z"))
	f.want(hub, webBinding, leavingClusters, "b")
}

func TestALargeMoveHasAShortMessage(t *testing.T) {
	f := newFleet(t)
	var names []string
	f.unseen(func() {
		for i := range 40 {
			names = append(names, fmt.Sprintf("site%02d", i))
			f.apply(obj("Cluster " + names[i]))
		}
	})
	f.apply(policy("p", selecting(web), to(strings.Join(names[:20], ", "))), deployment(web, 2))
	f.respec(to(strings.Join(names[20:], ", ")), "suspension: {dispatching: true}")
	f.wantScheduled("Success", "leaving site00 waits for the object to be applied in site20, ", "site29 and 10 more")
	if message := f.value(hub, webBinding, scheduledMessage); len(message) > 2000 {
		t.Errorf("the message has %d characters, want at most 2000", len(message))
	}
}
