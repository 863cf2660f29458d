package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// diary counts what a run did, and keeps the story for a failure. The zero value is ready to use.
type diary struct {
	mu     sync.Mutex
	counts map[string]map[string]int // by heading and name
	lines  []string
}

func (d *diary) count(heading, name string, n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.counts == nil {
		d.counts = map[string]map[string]int{}
	}
	if d.counts[heading] == nil {
		d.counts[heading] = map[string]int{}
	}
	d.counts[heading][name] += n
}

func (d *diary) note(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, clock(time.Now())+" "+fmt.Sprintf(format, args...))
}

func clock(t time.Time) string { return t.Local().Format("15:04:05.000") }

func (d *diary) add(other *diary) {
	for heading, counts := range other.counts {
		for name, n := range counts {
			d.count(heading, name, n)
		}
	}
}

func (d *diary) summary() string {
	var lines []string
	for _, heading := range slices.Sorted(maps.Keys(d.counts)) {
		var parts []string
		sum := 0
		for _, name := range slices.Sorted(maps.Keys(d.counts[heading])) {
			sum += d.counts[heading][name]
			parts = append(parts, fmt.Sprint(name, " ", d.counts[heading][name]))
		}
		lines = append(lines, fmt.Sprintf("%d %s: %s", sum, heading, strings.Join(parts, ", ")))
	}
	return strings.Join(lines, "\n")
}
