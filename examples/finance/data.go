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

const orderHeader, refundHeader = "id,updated,placed,customer,region,currency,amount,status\n", "id,updated,refunded\n"

// writeNight makes up the changes that come after a day in March 2026. On the 8th, New York's clocks change.
func writeNight(dir string, day int) error {
	random := rand.New(rand.NewPCG(1, uint64(day)))
	markets := []string{"americas,USD", "asia,JPY", "europe,EUR", "europe,USD"}
	orders, refunds := []byte(orderHeader), []byte(refundHeader)
	for i := range 4000 {
		id := 10_000*day + i
		placed := time.Date(2026, 3, day, 5, 0, random.IntN(10*3600), 0, time.UTC) // It is that day in every region.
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
	name := fmt.Sprintf("2026-03-%02d.csv", day)
	return errors.Join(write(dir, "in/orders/"+name, orders), write(dir, "in/refunds/"+name, refunds))
}

// writeCorrection raises the amount of an order of the 7th, and cancels another.
// Its last row is older than what is stored, and has no effect.
func writeCorrection(dir string) error {
	return write(dir, "in/orders/2026-03-07-late.csv", []byte(orderHeader+
		"70000,2026-03-10T09:00:00Z,2026-03-07T12:00:00Z,1,europe,EUR,25000.00,paid\n"+
		"70001,2026-03-10T09:00:00Z,2026-03-07T12:00:00Z,2,europe,EUR,10.00,cancelled\n"+
		"70002,2026-03-07T00:00:00Z,2026-03-07T00:00:00Z,3,europe,EUR,99999.00,paid\n"))
}

func writeLookups(dir string) error {
	return errors.Join(write(dir, "rates.csv", []byte(rates)), writeCustomers(dir))
}

func write(dir, name string, data []byte) error {
	path := filepath.Join(dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600))
}

func writeCustomers(dir string) error {
	data := []byte("customer,email\n")
	for i := range 500 {
		data = fmt.Appendf(data, "%d,Customer%d@example.com\n", i, i)
	}
	return write(dir, "customers.csv", data)
}
