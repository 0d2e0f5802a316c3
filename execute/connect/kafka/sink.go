package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

type writeOptions struct {
	writer      string
	first, many int // the partitions to write; many is 0 for all
	trimmed     bool

	// These name a commit whose receipt the cluster has lost.
	assumeSent, assumeUnsent string
}

func parseWriteOptions(given map[string]string, readBack bool) (o writeOptions, err error) {
	in := option.NewParser(given)
	var named bool
	o.writer, named = in.Text("writer")
	if named && !isName(o.writer) {
		in.Refuse("writer", `a name of letters, digits, ".", "_" and "-"`)
	}
	if text, ok := in.Text("partitions"); ok {
		from, to, isRange := strings.Cut(text, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 30)
		last, errLast := strconv.ParseUint(to, 10, 30)
		if errFirst != nil || errLast != nil || last < first {
			in.Refuse("partitions", `a partition or a range of them, such as "2" or "0-3"`)
		}
		o.first, o.many = int(first), int(last)-int(first)+1
	}
	o.trimmed = in.Bool("trimmed", false)
	o.assumeSent, _ = in.Text("assume_sent")
	o.assumeUnsent, _ = in.Text("assume_unsent")
	if err = in.Err("writing a topic"); err == nil && readBack && (named || o.many > 0) {
		const cause = "an output with the option writer or partitions shares its topic, so a later job would not get just its rows"
		err = errors.New(cause + ": read the topic with an input of another pipeline")
	}
	return o, err
}

// CheckWrite implements [connect.WriteChecker].
func (c *Cluster) CheckWrite(req connect.WriteRequest) error {
	_, _, err := c.parseWrite(req)
	return err
}

func (c *Cluster) parseWrite(req connect.WriteRequest) (name string, o writeOptions, err error) {
	if name, err = c.topicOf(req.URI, true); err != nil {
		return name, o, err
	}
	switch o, err = parseWriteOptions(req.Options, req.ReadBack); {
	case err != nil:
	case !req.Append:
		err = fmt.Errorf(`the records of the topic %q cannot be replaced: set the output's write to "append"`, name)
	case req.Partitioned && o.many > 0:
		err = errors.New("an output that is listed under sources writes all its topic's partitions: remove the option partitions")
	case req.Stream && o.many > 0 && o.many < req.Writers:
		const fix = "give it as many, or a profile with less parallelism"
		err = fmt.Errorf("the output's %d shards would share partitions, and mix their order: "+fix, req.Writers)
	case req.Stream && req.ReadBack && !req.Partitioned && req.Writers > 1:
		err = fmt.Errorf("a later job reads the topic %q in order, so declare the output's partitions and key under sources", name)
	default:
		err = textfile.CheckSchema(req.Schema)
	}
	return name, o, err
}

// seat is this process's hold on a writer's ID.
type seat struct {
	mu     sync.Mutex // held while the ID is being taken or used
	output *output    // if one is open
	fenced error      // why the last one may not take the ID back by committing

	// build is that of the last output, if it was a stream's, and known holds the
	// commits that it may have left as the writer's latest.
	build string
	known []string
}

func (c *Cluster) seat(writerID string) *seat {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seats[writerID] == nil {
		c.seats[writerID] = new(seat)
	}
	return c.seats[writerID]
}

// Create implements [connect.Sink]. It fails if this Cluster has the topic open
// under the same option writer. If another process has, that one is fenced.
func (c *Cluster) Create(ctx context.Context, req connect.WriteRequest) (connect.Output, error) {
	name, options, err := c.parseWrite(req)
	if err != nil {
		return nil, execute.Permanent(err)
	}
	writerID := c.writerID(name, options.writer)
	s := c.seat(writerID)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.output != nil {
		return nil, fmt.Errorf("another job is writing the topic %q: give each output its own option writer", name)
	}
	if err := c.checkRestart(ctx, s, req, name, writerID); err != nil {
		return nil, err
	}
	o := newOutput(req, options, s, c.config.MaxPending)
	// An output that does not fit the topic must not fence one that does.
	if o.producer, err = c.newProducer(ctx, name, writerID, o.fit); err != nil {
		return nil, err
	}
	s.output, s.fenced, o.renewal = o, nil, time.AfterFunc(renewEvery, o.renew)
	return o, nil
}

// checkRestart refuses a stream that was cut off from the cluster while another copy
// took over. It never heard that it was fenced, and would now fence that copy.
func (c *Cluster) checkRestart(ctx context.Context, s *seat, req connect.WriteRequest, name, writerID string) error {
	if s.known == nil || s.build != req.Build {
		return nil
	}
	own := func(r receipt) bool { return r.ID == "" || slices.Contains(s.known, r.ID) }
	last, err := c.lastReceipt(ctx, name, writerID, own)
	if err != nil || own(last) {
		return err
	}
	s.known = nil // The host may still mean to take over again.
	return refuse("writing the topic %q: %w", name, errFenced)
}

// Commit implements [connect.Sink].
func (c *Cluster) Commit(ctx context.Context, stored connect.Token) error {
	t, err := decodeToken(stored)
	if err != nil {
		return err
	} else if err := c.allow(t.Topic, true); err != nil {
		return execute.Permanent(err)
	}
	s := c.seat(c.writerID(t.Topic, t.Writer))
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.fenced != nil:
		return s.fenced
	case s.output != nil:
		err = commit(ctx, s.output.producer, t, s.output.options)
	default:
		s.known = nil
		err = c.commitAlone(ctx, t)
	}
	if errors.Is(err, errFenced) {
		s.fenced = err
	}
	return err
}

// commitAlone finishes the commit of a process that died. It takes the writer's ID
// only if the commit may be the one that is due.
func (c *Cluster) commitAlone(ctx context.Context, t token) error {
	writerID := c.writerID(t.Topic, t.Writer)
	last, err := c.lastReceipt(ctx, t.Topic, writerID, func(r receipt) bool { return r.ID == t.ID || r.ID == t.After })
	if err != nil {
		return err
	} else if due, err := isDue(t, last, writeOptions{}); !due {
		return err
	}
	p, err := c.newProducer(ctx, t.Topic, writerID, func(shape, settings) error { return nil })
	if err != nil {
		return err
	}
	defer p.client.Close()
	return commit(ctx, p, t, writeOptions{})
}

func commit(ctx context.Context, p *producer, t token, o writeOptions) error {
	if due, err := isDue(t, p.last, o); !due {
		return err
	}
	if t.ID == o.assumeSent {
		t.blocks = nil
	}
	return p.send(ctx, t)
}

// isDue reports whether t is still to be sent, given the writer's last receipt.
func isDue(t token, last receipt, o writeOptions) (bool, error) {
	const cure = "look in the topic for the last rows, and set the output's option assume_sent or assume_unsent to %q"
	switch {
	case last.ID == t.ID:
		return false, nil
	case last.ID == t.After, last.ID == "" && len(t.blocks) == 0, t.ID == o.assumeSent, t.ID == o.assumeUnsent:
		return true, nil
	case last.ID == "":
		const cause = "the cluster has forgotten whether the job's last commit reached the topic %q"
		return false, refuse(cause+", as it does after offsets.retention.minutes: "+cure, t.Topic, t.ID)
	}
	const cause = "another copy of this job has written the topic %q since this one stopped"
	return false, refuse(cause+"; to go on from this copy's state all the same, "+cure, t.Topic, t.ID)
}
