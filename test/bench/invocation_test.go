package main

import (
	"testing"
	"time"
)

func TestAScreenTellsProgressFromMessages(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	s := screen{blankSince: at(0)}
	s.receive(eraseLine+"note: one\r\n", at(1))
	if s.showedProgress {
		t.Error("a message was taken for progress")
	}
	s.receive(eraseLine+"reading", at(2))
	s.receive(eraseLine, at(20))
	s.receive("error: two\r\n", at(23))
	s.show("", at(25))
	if !s.showedProgress || s.longestBlank != 5*time.Second || s.lastMessage != "error: two" {
		t.Errorf("got %+v, want progress, 5 s without it, and the error", s)
	}
}
