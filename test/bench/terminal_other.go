//go:build !linux

package main

import (
	"errors"
	"os"
)

func openTerminal() (screen, program *os.File, err error) {
	return nil, nil, errors.New("the benchmark needs Linux")
}
