package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// product is the kind of database behind a driver.
type product int32

const (
	otherProduct product = iota
	postgresProduct
	sqliteProduct
	mysqlProduct // or MariaDB
)

// oldestPostgres is the first version whose catalogue and float output the sink can rely on.
const oldestPostgres = 12

// dialect returns nil for a product that cannot be written, and so has no stored labels.
func (p product) dialect() dialect {
	switch p {
	case postgresProduct:
		return postgres{}
	case sqliteProduct:
		return sqlite{}
	}
	return nil
}

// identify asks the database itself, since a host may have wrapped its driver.
func (d *Database) identify(ctx context.Context, a action) (p product, err error) {
	if known := product(d.product.Load()); known != otherProduct {
		return known, nil
	}
	err = d.read(ctx, a, otherProduct, func(s *session) error {
		defer s.close()
		p, err = probe(ctx, s)
		return err
	})
	if err == nil {
		d.product.Store(int32(p))
	}
	return p, err
}

// writableProduct is identify, and fails if the product has no dialect.
func (d *Database) writableProduct(ctx context.Context, a action) (product, error) {
	p, err := d.identify(ctx, a)
	if err == nil && p.dialect() == nil {
		err = a.refuse("only SQLite, and PostgreSQL from version %d, can be written: write files, and load those", oldestPostgres)
	}
	return p, err
}

// probe fails if a question may have gone unanswered for a passing reason: a label would go unchecked in another product.
func probe(ctx context.Context, s *session) (product, error) {
	version, err := ask(ctx, s, "SELECT version()")
	if err != nil {
		return otherProduct, err
	}
	var major int
	if _, err := fmt.Sscanf(version, "PostgreSQL %d", &major); err == nil && major >= oldestPostgres {
		return postgresProduct, nil
	}
	if _, err := fmt.Sscanf(version, "%d.", &major); err == nil {
		comment, err := ask(ctx, s, "SELECT concat('mysql ', @@version_comment)")
		if err != nil || strings.HasPrefix(comment, "mysql ") {
			return mysqlProduct, err
		}
	}
	version, err = ask(ctx, s, "SELECT sqlite_version()")
	if strings.HasPrefix(version, "3.") {
		return sqliteProduct, nil
	}
	return otherProduct, err
}

// ask returns the answer to a query, or "" if the database does not understand it.
func ask(ctx context.Context, s *session, query string) (string, error) {
	var answer string
	err := s.scan(ctx, query, nil, &answer)
	if err == nil {
		return answer, nil
	}
	passing := []string{"08", "25", "40", "53", "55", "57", "58", "XX"}
	if state := sqlState(err); state != "" && slices.Contains(passing, state[:2]) {
		return "", err
	}
	if isBusy(err) || sqliteCode(err) > 1 || ctx.Err() != nil || s.conn.PingContext(ctx) != nil {
		return "", err
	}
	return "", nil
}
