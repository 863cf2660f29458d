package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"
)

// openTerminal returns a new pseudo-terminal: the end that a person would read, and the one for a program.
func openTerminal() (screen, program *os.File, err error) {
	screen, err = os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	var locked, number uint32
	for request, value := range map[uintptr]*uint32{syscall.TIOCSPTLCK: &locked, syscall.TIOCGPTN: &number} {
		_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, screen.Fd(), request, uintptr(unsafe.Pointer(value)))
		if errno != 0 {
			return nil, nil, errors.Join(errno, screen.Close())
		}
	}
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_WRONLY|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, errors.Join(err, screen.Close())
	}
	return screen, program, nil
}
