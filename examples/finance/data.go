package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

const rates = `currency,since,rate
EUR,2026-01-01,1
USD,2026-03-01,0.921350
USD,2026-03-08,0.918275
USD,2026-03-10,0.930100
JPY,2026-03-01,0.006135
JPY,2026-03-09,0.006092
`

// writeData makes up some days' orders around 8 March 2026, when New York's clocks change.
func writeData(dir string) error {
	random := rand.New(rand.NewPCG(1, 2))
	markets := []string{"americas,USD", "asia,JPY", "europe,EUR", "europe,USD"}
	orders := []byte("id,updated,placed,customer,region,currency,amount,status\n")
	refunds := []byte("id,updated,refunded\n")
	for id := range 20_000 {
		placed := time.Date(2026, 3, 6, 0, 0, random.IntN(5*24*3600), 0, time.UTC)
		after := func(hours int) string { return placed.Add(time.Duration(hours) * time.Hour).Format(time.RFC3339) }
		fixed := fmt.Sprintf("%s,%d,%s", after(0), random.IntN(500), markets[random.IntN(len(markets))])
		cents := 0
		for edit := range 1 + random.IntN(3) {
			status := "paid"
			if random.IntN(10) == 0 {
				status = "cancelled"
			}
			cents = 1 + random.IntN(100_000)
			orders = fmt.Appendf(orders, "%d,%s,%s,%d.%02d,%s\n", id, after(edit), fixed, cents/100, cents%100, status)
		}
		for edit := range random.IntN(10) - 7 {
			back := random.IntN(cents + 1)
			refunds = fmt.Appendf(refunds, "%d,%s,%d.%02d\n", id, after(5+edit), back/100, back%100)
		}
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "orders.csv"), orders, 0o600),
		os.WriteFile(filepath.Join(dir, "refunds.csv"), refunds, 0o600),
		os.WriteFile(filepath.Join(dir, "rates.csv"), []byte(rates), 0o600),
		writeCustomers(dir, "example.com"),
	)
}

func writeCustomers(dir, domain string) error {
	data := []byte("customer,email\n")
	for i := range 500 {
		data = fmt.Appendf(data, "%d,Customer%d@%s\n", i, i, domain)
	}
	return os.WriteFile(filepath.Join(dir, "customers.csv"), data, 0o600)
}
