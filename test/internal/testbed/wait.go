package testbed

import (
	"context"
	"fmt"
	"time"
)

// Eventually calls check until it returns nil. Once the timeout has passed or
// ctx has ended, it returns check's last complaint.
// A slow check is followed by a longer pause, which leaves the processor to what it waits for.
func Eventually(ctx context.Context, timeout time.Duration, check func(context.Context) error) error {
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var complaint error
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		began := time.Now()
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check that the deadline cut short says less than the one before it.
		if complaint == nil || ctx.Err() == nil {
			complaint = err
		}
		breather := min(3*time.Since(began), time.Second)
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up after %s: %w", time.Since(start).Round(time.Millisecond), complaint)
		case <-time.After(max(pause, breather)):
		}
	}
}
