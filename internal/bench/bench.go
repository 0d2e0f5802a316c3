package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// bench runs trials, and holds what they measured.
type bench struct {
	settings
	out      io.Writer
	scratch  string
	db       *sql.DB // generates the data and reads the results
	peer     *flinkPeer
	measured map[string]map[variant][]measurement // by workload
}

func newBench(s settings, out io.Writer) (b *bench, err error) {
	b = &bench{settings: s, out: out, measured: map[string]map[variant][]measurement{}}
	if err := os.MkdirAll(s.data, 0o777); err != nil {
		return nil, err
	}
	if b.db, err = openDuckDB(""); err == nil {
		b.scratch, err = os.MkdirTemp(s.data, "scratch")
	}
	return b, err
}

func (b *bench) close() {
	if b.peer != nil {
		b.peer.stop()
	}
	b.db.Close()
	os.RemoveAll(b.scratch)
}

// compare runs what the chosen comparisons need, and prints them.
func (b *bench) compare(ctx context.Context) error {
	chosen := slices.DeleteFunc(comparisons(), func(c comparison) bool { return !slices.Contains(b.tables, c.table) })
	needsSpark := func(c comparison) bool { return c.ours.Engine == viaSpark }
	if b.spark == "" && slices.ContainsFunc(chosen, needsSpark) {
		fmt.Fprintln(b.out, "Spark is skipped, since -spark is not given")
		chosen = slices.DeleteFunc(chosen, needsSpark)
	}
	for _, w := range workloads() {
		var variants []variant
		for _, c := range chosen {
			for _, v := range []variant{c.ours, c.other} {
				wanted := v.Engine == pipeplan || v.Engine == viaSpark || !b.alone
				if wanted && c.covers(w.name) && b.only.MatchString(w.name) && !slices.Contains(variants, v) {
					variants = append(variants, v)
				}
			}
		}
		if i := slices.Index(variants, variant{Engine: flink}); i >= 0 && b.flink == "" {
			fmt.Fprintf(b.out, "%s: Flink is skipped, and the result is not checked, since -flink is not given\n", w.name)
			variants = slices.Delete(variants, i, i+1)
		}
		if err := b.takeTurns(ctx, w, variants); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	for _, c := range chosen {
		c.print(b.out, b.measured)
	}
	return nil
}

// takeTurns runs the variants in rounds. The first round is not counted: it warms the
// page cache and the JVM, and its results are compared.
func (b *bench) takeTurns(ctx context.Context, w workload, variants []variant) error {
	if !b.alone {
		if err := b.check(ctx, w, variants); err != nil {
			return err
		}
	}
	b.measured[w.name] = map[variant][]measurement{}
	for range b.repeats {
		for _, v := range variants {
			m, _, err := b.try(ctx, w, v, false)
			if err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "%s %+v %+v\n", w.name, v, m)
			b.measured[w.name][v] = append(b.measured[w.name][v], m)
		}
	}
	return nil
}

var errDiffer = errors.New("the results differ")

func (b *bench) check(ctx context.Context, w workload, variants []variant) error {
	expected := map[variant][]digest{} // by oracle
	for _, v := range variants {
		if w.stream == nil && !slices.Contains(variants, v.oracle()) {
			variants = append(slices.Clip(variants), v.oracle())
		}
	}
	for _, v := range variants {
		_, got, err := b.try(ctx, w, v, true)
		if err != nil {
			return err
		}
		want, seen := expected[v.oracle()]
		if seen && !slices.EqualFunc(got, want, func(d, e digest) bool { return d.equal(e, v.tolerance()) }) {
			return fmt.Errorf("%w: %+v gives %v, and an earlier run %v", errDiffer, v, got, want)
		}
		if !seen {
			expected[v.oracle()] = got
		}
	}
	return nil
}

func (b *bench) try(ctx context.Context, w workload, v variant, keep bool) (m measurement, results []digest, err error) {
	rows := b.rows
	if v.Tenfold {
		rows *= 10
	}
	data := filepath.Join(filepath.Dir(b.data), fmt.Sprint(rows))
	if err := os.MkdirAll(data, 0o777); err != nil {
		return m, nil, err
	}
	for _, d := range w.repeated(v.Copies).inputs {
		if err := d.generate(ctx, b.db, data, rows); err != nil {
			return m, nil, err
		}
	}
	t := trial{variant: v, Workload: w.name, Data: data, Threads: b.threads, Spark: b.spark, Keep: keep}
	if v.Single {
		t.Threads = 1
	}
	if b.profiles != "" && (v == variant{Engine: pipeplan} || v.Tight) {
		t.Profile = filepath.Join(b.profiles, strings.ReplaceAll(w.name, "/", "-")+".pprof")
	}
	if t.Scratch, err = os.MkdirTemp(data, "trial"); err != nil {
		return m, nil, err
	}
	defer os.RemoveAll(t.Scratch)
	if v.Engine != flink {
		m, err = t.spawn(ctx)
	} else if err = b.needFlink(ctx); err == nil {
		m, err = b.peer.run(t, w)
	}
	if err == nil && keep {
		results, err = digests(ctx, b.db, w, t.Scratch)
	}
	if err != nil {
		return m, nil, fmt.Errorf("on %s: %w", v.Engine, err)
	}
	return m, results, nil
}

func (b *bench) needFlink(ctx context.Context) error {
	if b.peer != nil {
		return nil
	}
	peer, err := startFlink(ctx, b.flink, b.scratch)
	if err == nil {
		b.peer = peer
	}
	return err
}
