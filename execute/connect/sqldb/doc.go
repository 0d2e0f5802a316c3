// Package sqldb reads tables and queries through any database/sql driver, as batch inputs or as the
// static tables of a stream. It writes tables of PostgreSQL and SQLite, and links no driver itself.
//
// Register a [Database] with the runner under a name such as "sql://shop". The URI
// "sql://shop/orders" then means what the host offers as "orders". The SQL is
// the host's: a pipeline only picks a name, gives values for parameters, and names columns.
//
// An output is staged in a table of its own, and published in one transaction with its label, its history and a receipt.
//
// docs/databases.md says how values are converted, and what is stored.
package sqldb
