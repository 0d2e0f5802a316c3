package sparkconnect

import "encoding/json"

// Command is something for a session to do.
type Command interface {
	// encode returns a Command message.
	encode() message
}

// SQL is a statement.
type SQL string

// encode sets sql_command.input.
func (s SQL) encode() message { return message{}.with(5, message{}.with(6, s.relation())) }

// relation sets sql.query.
func (s SQL) relation() message { return message{}.with(10, message{}.withText(1, string(s))) }

// renamed returns a relation whose columns have other names, by to_df.
func renamed(relation message, names []string) message {
	return message{}.with(18, message{}.with(1, relation).withText(2, names...))
}

// Read makes a view of some files, and fails if one is missing. SQL could name them only by one pattern, which would pass it over.
type Read struct {
	View    string
	Format  string
	Options map[string]string
	Paths   []string
	Fields  []Field
}

// Field is a column of some files.
type Field struct {
	Name string `json:"name"`
	// Type is as Spark's JSON has it: "long", "decimal(9,2)".
	Type string `json:"type"`
	// As is its name in the view.
	As string `json:"-"`
}

// encode sets create_dataframe_view, whose input is a read.data_source.
func (r Read) encode() message {
	type nullable struct {
		Field
		Nullable bool `json:"nullable"`
	}
	schema := struct {
		Type   string     `json:"type"`
		Fields []nullable `json:"fields"`
	}{Type: "struct", Fields: []nullable{}}
	var names []string
	for _, f := range r.Fields {
		schema.Fields = append(schema.Fields, nullable{Field: f, Nullable: true})
		names = append(names, f.As)
	}
	text, _ := json.Marshal(schema) // It holds only text and bools.
	source := message{}.withText(1, r.Format).withText(2, string(text)).withPairs(3, r.Options).withText(4, r.Paths...)
	read := message{}.with(2, message{}.with(2, source))
	return message{}.with(3, message{}.with(1, renamed(read, names)).withText(2, r.View))
}

// Write puts the rows of a query in a folder, which must not exist.
type Write struct {
	Query SQL
	// Names are those that the query's columns have in the files.
	Names   []string
	Folder  string
	Format  string
	Options map[string]string
	// PartitionBy has those of the names whose values are subfolders, as "name=value", and not in the files.
	PartitionBy []string
}

// encode sets write_operation.
func (w Write) encode() message {
	const errorIfExists = 3
	operation := message{}.with(1, renamed(w.Query.relation(), w.Names)).withText(2, w.Format).withText(3, w.Folder)
	operation = operation.withNumber(5, errorIfExists).withText(7, w.PartitionBy...).withPairs(9, w.Options)
	return message{}.with(2, operation)
}
