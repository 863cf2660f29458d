package report

import (
	"fmt"
	"io"
	"sync"
)

// maxProgress keeps the line from wrapping, after which it could not be erased.
const maxProgress = 78

// Progress is one line on a terminal that says what is going on. Elsewhere it prints nothing. It is safe for concurrent use.
type Progress struct {
	mu sync.Mutex
	w  io.Writer
}

// ProgressOn returns a Progress.
func ProgressOn(w io.Writer) *Progress {
	if !isTerminal(w) {
		w = io.Discard
	}
	return &Progress{w: w}
}

// Show replaces the line.
func (p *Progress) Show(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.w, "\r\x1b[K%.*s", maxProgress, escape(fmt.Sprintf(format, args...)))
}

// Clear erases the line, as is due before anything else is printed.
func (p *Progress) Clear() { p.Show("") }
