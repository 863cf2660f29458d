package main

import (
	"testing"
	"time"
)

func TestThePauseBetweenReads(t *testing.T) {
	for name, c := range map[string]struct{ read, left, want time.Duration }{
		"a small hub":          {time.Millisecond, time.Hour, time.Second},
		"a large hub":          {5 * time.Second, time.Hour, 10 * time.Second},
		"the timeout is close": {5 * time.Second, 13 * time.Second, 3 * time.Second},
		"it is too close":      {5 * time.Second, time.Second, time.Second},
	} {
		if got := pauseAfter(c.read, c.left); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
