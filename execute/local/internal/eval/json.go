package eval

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/jsontext"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

func jsonExtract(_ *scratch, e *expr.Expr) (kernel, error) {
	path, err := expr.ParsePath(e.Args[1].Value.Text)
	return perRow(func(out *register, in []*vec.Vector, i int) error {
		document, valid := jsontext.Parse(in[0].Text(i))
		if !valid {
			return failure("json_extract_string was given text that is not JSON", "filter such rows out first", in[:1], i)
		}
		found := document.At(path)
		if found.IsNull() {
			out.AppendNull()
			return nil
		}
		out.Bytes = found.AppendText(out.Bytes)
		out.EndText()
		return nil
	}), err
}
