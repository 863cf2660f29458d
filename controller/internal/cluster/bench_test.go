//go:build unix

package cluster

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"
)

func spent(b *testing.B) (cpu time.Duration, memory runtime.MemStats) {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	runtime.ReadMemStats(&memory)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), memory
}

// BenchmarkGrowthCapacity loads a member's capacity at N and 10N. The CPU time includes a server that only copies prepared bytes.
func BenchmarkGrowthCapacity(b *testing.B) {
	for _, load := range []struct {
		name        string
		nodes, pods int
	}{{"pods", 1, 2000}, {"nodes", 500, 1}} {
		var firstCPU, firstBytes float64
		for _, times := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%d", load.name, times*max(load.nodes, load.pods)), func(b *testing.B) {
				m := newBulkyMember(b, times*load.nodes, times*load.pods)
				m.load(b)()
				runtime.GC()
				startCPU, start := spent(b)
				for b.Loop() {
					m.load(b)()
				}
				endCPU, end := spent(b)
				cpu, bytes := float64(endCPU-startCPU)/float64(b.N), float64(end.TotalAlloc-start.TotalAlloc)/float64(b.N)
				b.ReportMetric(cpu/1e6, "cpu-ms/op")
				if times == 1 {
					firstCPU, firstBytes = cpu, bytes
				} else if firstCPU > 0 {
					b.ReportMetric(cpu/firstCPU, "cpu-growth")
					b.ReportMetric(bytes/firstBytes, "B-growth")
				}
			})
		}
	}
}
