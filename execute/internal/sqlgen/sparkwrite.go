package sqlgen

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/sparkconnect"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// SparkOutput is where Spark is to write the parts of an output itself. They are numbered in the order of their rows.
// If the rows are spread over partitions, those of partition 3 are in a subfolder whose name ends in "=3".
type SparkOutput struct {
	Folder   string
	Encoding direct.Encoding
	// Tag, unless empty, is what each row of a contribution has in its last column.
	Tag string
}

// Check returns a [direct.Refusal] if Spark could not write an output's parts, or not as we do.
func (out SparkOutput) Check(step plan.Step) error {
	hasFloat := slices.ContainsFunc(step.Schema, func(c graph.Column) bool { return c.Type == graph.Float64() })
	switch {
	case !portable(out.Folder):
		return unportable(step.Op.(graph.Output).URI)
	case hasFloat && out.Encoding.Format != direct.Parquet:
		return direct.Refusal("it is text with a float64, which Spark writes with other digits")
	}
	if err := checkEncoding(out.Encoding, len(step.Schema)); err != nil {
		return err
	}
	return checkKey(step.Dataset.Source, step.Schema)
}

// NeedsCensus reports whether Spark must read the parts back, to count their rows.
func (out SparkOutput) NeedsCensus() bool { return out.Encoding.Format != direct.Parquet }

// output writes the rows of the present step, once they have passed its checks.
func (g *spark) output(step plan.Step) {
	out, isDirect := g.files.Outputs[g.s]
	rows := relation{view: g.checked(step, out.Encoding.LongestText), schema: step.Schema}
	var order []string
	if terms := g.outputOrder(step); terms != nil {
		order = g.order(terms, rows)
	}
	if !isDirect {
		g.store(Out(g.s), selectList(rows.columns(step.Schema.Names()))+" FROM "+rows.view+clause("ORDER BY", order))
		return
	}
	g.write(out, step, rows, order)
}

// checked returns what gives an output's rows, and fails at one that it does not expect or cannot hold.
func (g *spark) checked(step plan.Step, longestText int) string {
	var failures []string
	unless := func(condition, message string) {
		failures = append(failures, fmt.Sprintf("WHEN (%s) IS NOT TRUE THEN %s", condition, g.raiseMessage(message)))
	}
	values := g.results(step)
	if expect := step.Op.(graph.Output).Expect; expect != nil {
		for i, check := range expect.Checks {
			unless(column(len(step.Schema)+i), fmt.Sprintf(FailedCheck, check))
		}
		if len(expect.Unique) > 0 {
			unless(column(len(values)), "it is expected to be unique in "+phrase.Names(expect.Unique)+", and has two rows that are equal there")
			key := g.keys(relation{schema: step.Schema}, expect.Unique)
			values = append(values, "count(*) OVER (PARTITION BY "+list(key)+") = 1")
		}
	}
	for i, c := range step.Schema {
		if longestText > 0 && c.Type == graph.String() {
			fits := fmt.Sprintf("%[1]s IS NULL OR is_valid_utf8(%[1]s) AND octet_length(%[1]s) <= %d", column(i), longestText)
			unless(fits, fmt.Sprintf("column %q holds text that is not UTF-8, or is over %d MiB: write Parquet", c.Name, longestText>>20))
		}
	}
	if len(failures) == 0 {
		return view(g.s)
	}
	return g.tested("("+selectList(values)+" FROM "+view(g.s)+")", "CASE "+strings.Join(failures, " ")+" ELSE TRUE END")
}

// FailedCheck is the format of the error for a row that fails one of its output's checks.
const FailedCheck = "a row fails the expected check %q"

func (g *spark) write(out SparkOutput, step plan.Step, rows relation, order []string) {
	schema, values := step.Schema, rows.columns(step.Schema.Names())
	if out.Tag != "" {
		schema = append(slices.Clip(schema), graph.Column{Name: operator.TagColumn, Type: graph.String()})
		values = append(values, sparkText(out.Tag))
	}
	from := "(SELECT * FROM " + rows.view + clause("ORDER BY", order) + ")"
	firstInFile := "monotonically_increasing_id() % 8589934592L = 0" // Its low 33 bits number the rows of a task.
	writer := g.writer(step, rows, len(order) > 0)
	if writer != "" { // The window brings each writer's rows to one task, in order.
		placed := "SELECT *, " + writer + " AS writer FROM " + rows.view
		over := "PARTITION BY writer ORDER BY " + list(append(order, "writer"))
		from = "(SELECT *, row_number() OVER (" + over + ") AS n FROM (" + placed + ") SORT BY writer, n)"
		firstInFile = "n = 1"
	}
	w := sparkconnect.Write{Names: schema.Names(), Folder: g.uri(out.Folder), Format: string(direct.Parquet)}
	w.Options = map[string]string{"compression": strings.Replace(out.Encoding.Compression, "lz4", "lz4_raw", 1)}
	if out.Encoding.Format != direct.Parquet { // Spark's own writers of text have other rules, so each line is made here.
		w.Format, w.Names = "text", []string{"line"}
		from = "(SELECT *, " + g.line(out.Encoding, schema, values, firstInFile) + " AS line FROM " + from + ")"
		tooLong := g.raiseMessage(fmt.Sprintf("a row is over %d MiB as text: write Parquet", out.Encoding.LongestLine>>20))
		values = []string{fmt.Sprintf("IF(octet_length(line) > %d, %s, line)", out.Encoding.LongestLine, tooLong)}
	}
	if writer != "" {
		name := "writer"
		for slices.Contains(w.Names, name) {
			name += "_"
		}
		w.Names, w.PartitionBy, values = append(w.Names, name), []string{name}, append(values, "writer")
	}
	w.Query = sparkconnect.SQL(selectList(values) + " FROM " + from)
	g.script.Commands = append(g.script.Commands, w)
	if out.NeedsCensus() {
		written, part := view(g.s)+"_written", direct.File{Encoding: out.Encoding}
		for _, c := range schema {
			part.Fields = append(part.Fields, direct.TextField(c))
		}
		g.readFiles(written, part, []string{w.Folder})
		g.census([]string{censusRows(written, "''")}, partition.Source{})
	}
}

// writer returns the partition of a row, or "" if the host is to deal out whole files.
func (g *spark) writer(step plan.Step, rows relation, sorted bool) string {
	switch source := step.Dataset.Source; {
	case source.Partitions <= 1:
		return ""
	case len(source.Key) > 0:
		return g.place(g.keyText(rows.columns(source.Key), source.Key, step.Schema), source)
	case sorted:
		return ""
	default: // By its values, so that a task that is run again sends it the same way.
		return fmt.Sprintf("pmod(xxhash64(%s), %d)", list(rows.columns(step.Schema.Names())), source.Partitions)
	}
}

// line returns a row as our own writer would give it, but for JSON's choice of escapes, and without its line end.
func (g *spark) line(e direct.Encoding, schema graph.Schema, values []string, firstInFile string) string {
	cells, names := make([]string, len(schema)), make([]string, len(schema))
	for i, c := range schema {
		t := value.Type(c.Type)
		text := g.asText(values[i], t)
		if e.Format == direct.JSON {
			key, _ := json.Marshal(c.Name) // Any string can be.
			cells[i] = sparkText(string(key)+":") + " || coalesce(" + jsonValue(text, t) + ", 'null')"
			continue
		}
		if t.Kind() == value.String {
			text = csvCell(text, e.Separator)
		}
		cells[i], names[i] = "coalesce("+text+", '')", csvCell(sparkText(c.Name), e.Separator)
	}
	if e.Format == direct.JSON {
		return fmt.Sprintf("%s || concat_ws(',', %s) || %s", sparkText("{"), list(cells), sparkText("}"))
	}
	join := func(cells []string) string { return "concat_ws(" + sparkText(e.Separator) + ", " + list(cells) + ")" }
	return fmt.Sprintf("IF(%s, %s || %s, '') || %s", firstInFile, join(names), sparkText("\n"), join(cells))
}

func jsonValue(text string, t value.Type) string {
	switch {
	case t.Kind() == value.String: // Spark makes JSON only of arrays and objects.
		array := "to_json(array(" + text + "))"
		return fmt.Sprintf("substring(%[1]s, 2, length(%[1]s) - 2)", array)
	case t.Temporal():
		return sparkText(`"`) + " || " + text + " || " + sparkText(`"`)
	}
	return text
}

func csvCell(text, separator string) string {
	needsQuotes := fmt.Sprintf(`\A\z|\A[\x00-\x20\uFEFF]|[\x00-\x20]\z|[\x%02X"\r\n\x00\x03\x15]`, separator[0])
	quote := sparkText(`"`)
	return fmt.Sprintf("IF(%[1]s RLIKE %[2]s, %[3]s || replace(%[1]s, %[3]s, %[3]s || %[3]s) || %[3]s, %[1]s)", text,
		sparkText(needsQuotes), quote)
}
