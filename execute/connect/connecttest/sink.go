package connecttest

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
)

func sinkCases() []testCase {
	plain := plainSchema()
	return []testCase{
		{"sink/types", typesSchema(), func(b *bench) error { return b.stores(typesRows()) }},
		{"sink/no_rows", plain, func(b *bench) error { return b.stores(nil) }},
		{"sink/replace", plain, (*bench).replaces},
		{"sink/append", plain, (*bench).appends},
		{"sink/abort", plain, (*bench).aborts},
		{"sink/commit_twice", plain, (*bench).commitsOnce},
		{"sink/commit_after_a_crash", plain, (*bench).finishesDecidedCommits},
		{"sink/crash_before_the_decision", plain, (*bench).dropsUndecidedCommits},
		{"sink/stream", plain, (*bench).streams},
		{"sink/writers", plain, func(b *bench) error { return b.writesAtOnce(false) }},
		{"sink/partitions", plain, func(b *bench) error { return b.writesAtOnce(true) }},
		{"sink/second_writer", plain, (*bench).losesNothingToASecondWriter},
	}
}

func (b *bench) stores(rows []row) error {
	if err := b.job(b.anyRequest(), connect.PrepareRequest{}, rows); err != nil {
		return err
	}
	return b.holds("after a commit", rows)
}

func (b *bench) replaces() error {
	for _, rows := range [][]row{numbered(1, 3), numbered(3, 4), nil} {
		if err := b.job(b.writeRequest(), connect.PrepareRequest{}, rows); err != nil {
			return err
		}
		if err := b.holds("after replacing", rows); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) appends() error {
	var kept []row
	for _, rows := range [][]row{numbered(1, 3), nil, numbered(3, 4)} {
		if err := b.job(b.appendRequest(), connect.PrepareRequest{}, rows); err != nil {
			return err
		}
		kept = append(kept, rows...)
		if err := b.holds("after appending", kept); err != nil {
			return err
		}
	}
	return nil
}

// staged is a place that has the rows 1 and 2, and a prepared commit of 3 and 4.
type staged struct {
	out           connect.Output
	token         connect.Token
	before, after []row
}

func (b *bench) stage() (s staged, err error) {
	s.before = numbered(1, 2)
	if err := b.job(b.anyRequest(), connect.PrepareRequest{}, s.before); err != nil {
		return s, err
	}
	req := b.anyRequest()
	s.after = kept(req, s.before, numbered(3, 4))
	if s.out, err = b.begin(req); err != nil {
		return s, err
	}
	if s.token, err = b.prepare(s.out, connect.PrepareRequest{Final: true}, numbered(3, 4)); err != nil {
		return s, err
	}
	return s, b.holds("after Prepare, and before Commit", s.before)
}

// kept returns what a place holds once a request has written some rows there.
func kept(req connect.WriteRequest, old, written []row) []row {
	if req.Append {
		return slices.Concat(old, written)
	}
	return written
}

// goesOn checks that a later job finds the place with just some rows, and can write it.
func (b *bench) goesOn(when string, rows []row) error {
	req := b.anyRequest()
	return all(
		func() error { return b.holds(when, rows) },
		func() error { return b.job(req, connect.PrepareRequest{}, numbered(5, 5)) },
		func() error { return b.holds(when+", and a further commit", kept(req, rows, numbered(5, 5))) },
	)
}

func (b *bench) aborts() error {
	s, err := b.stage()
	if err != nil {
		return err
	}
	return all(
		func() error { return failed("Abort", s.out.Abort(b.ctx)) },
		b.close,
		func() error { return b.goesOn("after Abort", s.before) },
	)
}

func (b *bench) commitsOnce() error {
	s, err := b.stage()
	if err != nil {
		return err
	}
	if err := all(func() error { return b.commit(s.token) }, func() error { return b.commit(s.token) }); err != nil {
		return err
	}
	return b.recovers(s, "after a token was committed three times")
}

func (b *bench) finishesDecidedCommits() error {
	s, err := b.stage()
	if err != nil {
		return err
	}
	return b.recovers(s, "after another process committed the token")
}

// recovers commits a token as the next run does, which has taken charge of the place first.
func (b *bench) recovers(s staged, when string) error {
	b.restart()
	out, err := b.create(b.anyRequest())
	if err != nil {
		return err
	}
	return all(
		func() error { return b.commit(s.token) },
		func() error { return failed("Abort", out.Abort(b.ctx)) },
		b.close,
		func() error { return b.commit(s.token) },
		func() error { return b.goesOn(when, s.after) },
	)
}

func (b *bench) dropsUndecidedCommits() error {
	s, err := b.stage()
	if err != nil {
		return err
	}
	b.restart()
	return b.goesOn("after a writer died with rows prepared", s.before)
}

func (b *bench) streams() error {
	req := b.appendRequest()
	req.Stream = true
	out, err := b.begin(req)
	if err != nil {
		return err
	}
	var kept []row
	for _, rows := range [][]row{numbered(1, 2), nil, nil, numbered(3, 3), numbered(3, 5)} {
		kept = append(kept, rows...)
		if err := b.publish(out, connect.PrepareRequest{}, rows); err != nil {
			return err
		}
		if err := b.holds("after a snapshot", kept); err != nil {
			return err
		}
	}
	return all(
		func() error { return b.write(out, 0, numbered(8, 9)) },
		func() error { return failed("Abort", out.Abort(b.ctx)) },
		b.close,
		func() error { return b.goesOn("after a stream has stopped", kept) },
	)
}
