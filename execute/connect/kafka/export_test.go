package kafka

import "github.com/pipeplan/pipeplan/execute/connect"

// Renew does now what an output does every hour.
func Renew(o connect.Output) { o.(*output).renew() }

// Buffered returns how many bytes an input has fetched that no reader has taken.
func Buffered(in connect.Input) int {
	c := in.(*input).consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.buffered
}
