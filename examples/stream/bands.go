package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

type trade struct {
	Symbol   string    `pipeplan:"symbol"`
	At       time.Time `pipeplan:"at"`
	Currency string    `pipeplan:"currency"`
	Price    float64   `pipeplan:"price"`
}

// rate is what a currency is worth, from some time until the next.
type rate struct {
	Currency string    `pipeplan:"currency"`
	Since    time.Time `pipeplan:"since"`
	Euros    float64   `pipeplan:"rate"`
}

type band struct {
	Symbol string    `pipeplan:"symbol"`
	At     time.Time `pipeplan:"at"`
	Euros  float64   `pipeplan:"euros"`
	Low    float64   `pipeplan:"low"`
	High   float64   `pipeplan:"high"`
}

// compileBands converts each trade at the rate then in force, and puts bands of two deviations around its last minute's average.
func compileBands() (*plan.Plan, error) {
	tradeColumns, errTrades := memory.SchemaOf[trade]()
	rateColumns, errRates := memory.SchemaOf[rate]()
	if err := errors.Join(errTrades, errRates); err != nil {
		return nil, err
	}
	var b graph.Builder
	trades := b.Add("trades", graph.Input{URI: "memory://trades", Schema: tradeColumns, Time: &graph.EventTime{Column: "at"}})
	rates := b.Add("rates", graph.Input{URI: "memory://rates", Schema: rateColumns, Time: &graph.EventTime{Column: "since"}})
	rated := b.Add("rated", graph.Join{
		On:   [][2]string{{"currency", "currency"}},
		AsOf: &graph.AsOf{Left: "at", Right: "since", Span: time.Hour}, // An older rate is forgotten.
	}, trades, rates)
	converted := b.Add("converted", graph.Select{Columns: []string{"symbol", "at", "price * rate AS euros"}}, rated)
	moving := b.Add("moving", graph.Over{
		Per: []string{"symbol"}, Order: []string{"at"}, Frame: &graph.Frame{Span: time.Minute},
		Columns: []string{"avg(euros) AS mean", "stddev_pop(euros) AS deviation"},
	}, converted)
	banded := b.Add("banded", graph.Select{
		Columns: []string{"* EXCLUDE (mean, deviation)", "mean - 2 * deviation AS low", "mean + 2 * deviation AS high"},
	}, moving)
	b.Add("bands", graph.Output{URI: "memory://bands"}, banded)
	g, err := b.Build()
	if err != nil {
		return nil, err
	}
	return plan.Compile(plan.Spec{Name: "bands", Mode: graph.Stream, Graph: g})
}

// feed sends the whole of a stream.
func feed[Row any](ctx context.Context, store *memory.Store, name string, rows ...Row) error {
	in, err := store.NewStream(name, memory.StreamConfig{Partitions: 1})
	if err != nil {
		return err
	}
	defer in.Close()
	return memory.Send(ctx, in, 0, rows...)
}

func runBands(ctx context.Context, w io.Writer) error {
	p, err := compileBands()
	if err != nil {
		return err
	}
	var store memory.Store
	if err := feed(ctx, &store, "rates", rate{"USD", at(0), 0.9}, rate{"USD", at(45), 0.8}); err != nil {
		return err
	}
	err = feed(ctx, &store, "trades",
		trade{"ACME", at(10), "USD", 100}, trade{"ACME", at(30), "USD", 110}, trade{"ACME", at(80), "USD", 110},
		trade{"ACME", at(100), "USD", 115})
	if err != nil {
		return err
	}
	runner := local.New(local.Config{Sources: map[string]connect.Source{"memory": &store}, Sinks: map[string]connect.Sink{"memory": &store}})
	if _, err := execute.Build(ctx, p, runner, execute.Options{}); err != nil {
		return err
	}
	bands, err := memory.Get[band](&store, "bands")
	if err != nil {
		return err
	}
	slices.SortFunc(bands, func(a, b band) int { return a.At.Compare(b.At) })
	fmt.Fprintln(w, "Prices in euros, with the dollar falling at 09:00:45, and their bands:")
	for _, b := range bands {
		fmt.Fprintf(w, "  %s  %s  %.2f  %.2f to %.2f\n", b.At.Format(time.TimeOnly), b.Symbol, b.Euros, b.Low, b.High)
	}
	return nil
}
