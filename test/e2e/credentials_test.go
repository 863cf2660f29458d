package e2e

import (
	"context"
	"strings"
	"testing"
)

func TestTokenRotation(t *testing.T) {
	s := borrowFleet(t).sandbox(t)
	s.hub.apply(configMapYAML("app", "1"))
	s.policy("app", selectConfigMaps+toMember1)
	s.awaitApplied(app)

	access, err := s.member1.ClusterAdmin(t.Context(), "rotated")
	must(t, err)
	t.Cleanup(func() {
		must(t, s.join(context.Background(), "member1", s.member1.server))
		s.awaitReady("member1")
	})
	access.Token += "x"
	must(t, s.tenure.Join(t.Context(), "member1", access.Via(s.member1.proxy)))
	s.hub.awaitCondition("cluster/member1", "Ready=False Unauthorized")

	writes := s.member1.writesTo(app)
	s.hub.apply(configMapYAML("app", "2"))
	access.Token = strings.TrimSuffix(access.Token, "x")
	must(t, s.tenure.Join(t.Context(), "member1", access.Via(s.member1.proxy)))
	s.member1.await(app, `data: {key: "2"}`)
	s.awaitRest()
	if got := writes(); len(got) != 1 || got[0].User != access.User {
		t.Errorf("want one write by %s, got %v", access.User, got)
	}
	s.member1.delete(app) // The watches have moved to the new connection too.
	s.member1.await(app, "")
	if strings.Contains(s.log(), access.Token) {
		t.Error("the token is in the log")
	}
}
