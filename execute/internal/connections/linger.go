package connections

import (
	"context"
	"time"
)

// Lingering returns a context for tidying up after a job. It outlasts the job's by a few seconds, so
// that a job which is cancelled still tidies up, and yet a connector that has gone silent cannot keep it from ending.
func Lingering(ctx context.Context) (_ context.Context, done func()) {
	const grace = 5 * time.Second
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return lingering, func() {
		stop()
		cancel()
	}
}
