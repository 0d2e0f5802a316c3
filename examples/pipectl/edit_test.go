package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func TestCheckShowsAFaultUnderItsLine(t *testing.T) {
	enter(t)
	out, _ := pipectl(t, 0, "check shop.json")
	equal(t, "Errors: 0. Warnings: 0.\n", out)
	write(t, "typo.json", strings.Replace(shop, `"amount > 20"`, `"'日本' <> '' AND amout > 20"`, 1))
	const excerpt = `  at typo.json:8:79
    ...lter", "from": ["paid"], "where": "'日本' <> '' AND amout > 20"},
                                                           ^^^^^
  fix: did you mean "amount"?
`
	out, _ = pipectl(t, 1, "check typo.json")
	contains(t, out, excerpt, "Errors: 1.")
	_, log := pipectl(t, 1, "run typo.json")
	contains(t, log, excerpt)
	out, _ = pipectl(t, 1, "check -json typo.json")
	a := decode[plan.Analysis](t, out)
	equal(t, "customer string, total int64", a.Nodes["copy"].Schema.String())
	equal(t, graph.Place{Field: "where", Start: 19, End: 24}, a.Diagnostics[0].At)

	write(t, "groups.json", shopWith(`"groups": {"g": ["larg"]}`))
	_, log = pipectl(t, 1, "diff shop.json groups.json")
	contains(t, log, "at groups.json:11:", `["larg"]}}`, " ^^^^^^\n")
}

func TestPreview(t *testing.T) {
	enter(t)
	out, _ := pipectl(t, 0, "preview shop.json totals -n 1 -param least=0")
	equal(t, "customer  total\nstring    int64\nada       42\nRows shown: 1 (unmarked).\n", out)
	write(t, "marked.json", shopWith(markedOrders))
	out, log := pipectl(t, 1, "preview -json marked.json paid")
	contains(t, log, "marked pii", "-show-marked")
	lacks(t, out+log, "ada")

	write(t, "odd.json",
		strings.Replace(shop, `"op": "filter", "from": ["paid"], "where": "amount > 20"`, `"op": "select", "from": ["paid"],
		"columns": ["customer", "CAST(amount AS decimal(5,2)) AS d", "CAST('NaN' AS float64) AS f", "DATE '2026-01-31' AS t",
			"nullif(1, 1) AS n"]`, 1))
	out, _ = pipectl(t, 0, "preview -json -n 1 odd.json large")
	rows := decode[struct{ Rows []json.RawMessage }](t, out).Rows
	equal(t, `["ada",30.00,"NaN","2026-01-31",null]`, strings.Join(strings.Fields(string(rows[0])), ""))
	pipectl(t, 2, "preview -n 0 shop.json paid")
}

func TestLineageFunctionsAndTheDocumentsSchema(t *testing.T) {
	enter(t)
	out, _ := pipectl(t, 0, "lineage -json shop.json copy total")
	amount, customer := graph.InputColumn{Node: "orders", Column: "amount"}, graph.InputColumn{Node: "orders", Column: "customer"}
	equal(t, graph.Lineage{Direct: []graph.InputColumn{amount}, Indirect: []graph.InputColumn{amount, customer}},
		decode[graph.Lineage](t, out))
	_, log := pipectl(t, 1, "lineage shop.json copy totl")
	contains(t, log, `did you mean "total"?`)
	out, _ = pipectl(t, 0, "functions -json")
	equal(t, graph.Builtins(), decode[[]graph.Builtin](t, out))
	out, _ = pipectl(t, 0, "document-schema")
	contains(t, out, `"partition_by"`)
}

func TestEditShowsWhatItChangesBeforeItIsSaved(t *testing.T) {
	enter(t)
	settings := `"$schema": "s.json", "meta": {"zoom": 2},
		"markings": {"labels": {"over_20": {"markings": ["pii"]}}, "ceilings": {"copy": {}}}`
	write(t, "shop.json", shopWith(settings))
	_, log := pipectl(t, 1, "edit shop.json assign totals large -out shop.json")
	contains(t, log, `"copy" would carry pii`)
	out, _ := pipectl(t, 0, "edit shop.json remove copy")
	contains(t, out, "- output copy")
	equal(t, shopWith(settings), read(t, "shop.json"))

	pipectl(t, 0, "edit shop.json remove copy -out shop.json -param least=7")
	out, _ = pipectl(t, 0, "edit shop.json assign totals large -out shop.json")
	contains(t, out, "~ output totals", "readers now need pii")
	pipectl(t, 0, "edit shop.json color large #102030 -out shop.json")
	contains(t, read(t, "shop.json"), `"$schema": "s.json"`, `"zoom": 2`, `"value": "1"`, `"large": "#102030"`)
	out, _ = pipectl(t, 0, "plan -dot shop.json")
	contains(t, out, `color="#102030"`, "fontcolor=white")
	pipectl(t, 2, "edit shop.json assign totals")
}
