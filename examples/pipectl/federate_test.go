package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/plan"
)

func TestFederate(t *testing.T) {
	enter(t)
	write(t, "shop.json", strings.Replace(shopWith(`"sources": {"orders": {"partitions": 3}}`), "orders.csv", "orders/", 1))
	for name, rows := range map[string]string{"0": "ada,30\nbob,5\n", "1": "ada,12\n", "2": "cy,-5\n"} {
		write(t, "orders/"+name+".csv", "customer,amount\n"+rows)
	}
	pipectl(t, 0, "federate shop.json -nodes 3 -via via/ -out cut")
	out, _ := pipectl(t, 0, "federate shop.json -nodes 2 -via via/ -out cut -param least=6")
	contains(t, out, "2 nodes and a merge", `states of "sums"`)
	documents, err := filepath.Glob("cut/*")
	check(t, err)
	equal(t, 3, len(documents))

	pipectl(t, 0, "run -root . cut/node-0.json -param round=tonight")
	out, _ = pipectl(t, 1, "run -root . cut/merge.json -param round=tonight")
	contains(t, out, "the contribution of node-1 is missing")
	pipectl(t, 0, "run -root . cut/node-1.json -param round=tonight")
	pipectl(t, 0, "run -root . cut/merge.json -param round=tonight")
	equal(t, "customer,total\nada,42\n", read(t, "totals.csv"))

	out, _ = pipectl(t, 0, "federate shop.json -nodes 2 -via kafka://main/shop- -json")
	equal(t, "kafka://main/shop-over-20-node-1", decode[plan.Federation](t, out).Contributions[0].URIs[1])
	out, _ = pipectl(t, 0, "federate shop.json -nodes 2 -via via/ -dot")
	contains(t, out, `label="node-1"`, `label="merge"`)
}

func TestFederateKeepsItsOwnSource(t *testing.T) {
	enter(t)
	document := shopWith(`"sources": {"orders": {"partitions": 3}}`)
	write(t, "merge.json", document)
	_, log := pipectl(t, 1, "federate merge.json -nodes 2 -via via/ -out .")
	contains(t, log, "would be lost")
	equal(t, document, read(t, "merge.json"))
}
