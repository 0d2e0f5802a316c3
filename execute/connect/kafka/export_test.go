package kafka

import "github.com/pipeplan/pipeplan/execute/connect"

// Renew does now what an output does every hour.
func Renew(o connect.Output) { o.(*output).renew() }
