package main

import (
	"os"
	"testing"
)

func TestSQLiteFlags(t *testing.T) {
	const file = "shop#50%.db"
	t.Chdir(t.TempDir())
	write(t, "in.csv", "n\n1\n2\n")
	write(t, "there.json", copying("in.csv", "sql://shop/t"))
	write(t, "back.json", copying("sql://shop/t", "out.csv/"))
	pipectl(t, 1, "run back.json -sqlite shop="+file+" -tables shop=t")
	if _, err := os.Stat(file); err == nil {
		t.Error("a file that was only to be read has been created")
	}
	pipectl(t, 0, "run there.json -sqlite shop="+file+" -writable shop=t")
	_, err := os.Stat(file)
	check(t, err)
	pipectl(t, 1, "run there.json -force -sqlite shop="+file+" -tables shop=t")
	pipectl(t, 1, "run back.json -sqlite shop="+file+" -writable shop=t")
	pipectl(t, 0, "run back.json -sqlite shop="+file+" -tables shop=t")
	equal(t, []string{"1", "2"}, published(t))

	for _, flags := range []string{"-writable shop=t", "-sqlite shop=x.db", "-sqlite shop=x.db -postgres shop=X -tables shop=t"} {
		pipectl(t, 2, "run back.json "+flags)
	}
}
