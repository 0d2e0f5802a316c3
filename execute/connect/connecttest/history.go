package connecttest

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/markings"
)

func marked(names ...string) markings.Label { return markings.Label{Markings: names} }

func (b *bench) historian() (connect.Historian, error) {
	historian, ok := b.sink.(connect.Historian)
	if !ok {
		return nil, skip("the sink is no Historian")
	}
	return historian, nil
}

// labelled commits a row with a label, and a history that names its build.
func (b *bench) labelled(req connect.WriteRequest, label markings.Label) error {
	req.Label = label
	h := connect.History{Label: label, Schema: b.schema, Builds: []connect.Build{{ID: req.Build, Params: map[string]string{"day": "1"}}}}
	return b.job(req, connect.PrepareRequest{History: &h}, numbered(1, 1))
}

// refusesLess fails if a reader that assumes a label can have the rows, or their statistics.
func (b *bench) refusesLess(assumed markings.Label) error {
	req := b.readRequest()
	req.Label = assumed
	if _, err := b.read(b.source, req, 0); err == nil {
		return fmt.Errorf("a reader that assumes only the label %q was not refused", assumed)
	}
	if estimator, ok := b.source.(connect.Estimator); ok {
		if _, err := estimator.Statistics(b.ctx, req); err == nil {
			return fmt.Errorf("a reader that assumes only the label %q was given statistics", assumed)
		}
	}
	return nil
}

func (b *bench) guardsLabels() error {
	if _, err := b.historian(); err != nil || b.source == nil {
		return cmp.Or(err, skip("there is no source"))
	}
	second := b.anyRequest()
	if err := all(
		func() error { return b.labelled(b.anyRequest(), marked("pii")) },
		func() error { return b.labelled(second, marked("finance")) },
	); err != nil {
		return err
	}
	b.restart()
	b.label = marked("finance", "pii")
	return all(
		func() error {
			return b.holds("to a reader with the label", kept(second, numbered(1, 1), numbered(1, 1)))
		},
		func() error { return b.refusesLess(markings.Label{}) },
		func() error { return b.refusesLess(marked("pii")) },
		func() error {
			if !second.Append {
				return nil
			}
			return b.refusesLess(marked("finance")) // The older row is still there.
		},
	)
}

func (b *bench) keepsHistory() error {
	historian, err := b.historian()
	if err != nil {
		return err
	}
	var want connect.History
	for i, req := range []connect.WriteRequest{b.anyRequest(), b.appendRequest(), b.writeRequest()} {
		if b.checkWrite(req) != nil {
			continue
		}
		label := marked(fmt.Sprintf("m%d", i))
		if err := b.labelled(req, label); err != nil {
			return err
		}
		if !req.Append {
			want = connect.History{}
		}
		want = want.Append(connect.History{Label: label, Builds: []connect.Build{{ID: req.Build}}})
		got, found, err := historian.History(b.ctx, b.URI)
		switch {
		case err != nil:
			return failed("History", err)
		case !found:
			return errors.New("no history is found after a commit")
		}
		if err := cmp.Or(sameHistory("History gives", got, want), b.witnesses(want)); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) witnesses(want connect.History) error {
	if b.source == nil {
		return nil
	}
	var mu sync.Mutex
	var got connect.History
	req := b.readRequest()
	req.Label, req.Stored = want.Label, true
	req.Witness = func(_ string, h connect.History) {
		mu.Lock()
		defer mu.Unlock()
		got = got.Append(h)
	}
	_, err := b.read(b.source, req, len(want.Builds))
	return cmp.Or(err, sameHistory("Witness was given", got, want))
}

func sameHistory(where string, got, want connect.History) error {
	summary := func(h connect.History) string {
		var builds []string
		for _, b := range h.Builds {
			builds = append(builds, b.ID)
		}
		return fmt.Sprintf("the label %q and the builds %q", h.Label, builds)
	}
	if summary(got) != summary(want) {
		return fmt.Errorf("%s %s, where %s were committed", where, summary(got), summary(want))
	}
	return nil
}
