package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/redact"
)

// mostReferences bounds the schemas that one may refer to, directly or not.
const mostReferences = 1000

// fetch returns nil, nil for a schema of JSON. An ID comes from a record, so only a RowError may quote it.
func (r *Registry) fetch(ctx context.Context, id int) (*avroSchema, error) {
	bad := func(cause, fix string) error {
		return &connect.RowError{Cause: cause, Value: strconv.Itoa(id), Fix: fix}
	}
	unknown := bad("the registry has no schema with this ID", "check that the topic's writers use the same registry")
	if id < 0 {
		return nil, unknown
	}
	found, err := r.client.SchemaByID(ctx, id)
	answer, answered := errors.AsType[*sr.ResponseError](err)
	switch {
	case answered && answer.ErrorCode == sr.ErrSchemaNotFound.Code: // A bare 404 may be a proxy's.
		return nil, unknown
	case err != nil:
		return nil, failure("fetching the record's schema", err)
	case found.SchemaRuleSet != nil && slices.ContainsFunc(found.SchemaRuleSet.DomainRules, changesWhatIsRead):
		const cause = "the record's schema has a rule that readers must apply, such as the encryption of a field, and none is applied here"
		return nil, execute.Permanent(errors.New(cause + ": read the topic with a decoder of the host's"))
	case found.Type == sr.TypeJSON:
		return nil, nil
	case found.Type != sr.TypeAvro:
		return nil, bad("the schema with this ID is neither of Avro nor of JSON", "read the topic with a decoder of the host's")
	}
	p := &parser{client: r.client, seen: map[subjectVersion]bool{}}
	parsed, err := p.parse(ctx, found)
	if err != nil {
		return nil, err
	}
	return &avroSchema{codec: parsed, root: parsed.Root()}, nil
}

func changesWhatIsRead(rule sr.SchemaRule) bool {
	onRead := rule.Mode == sr.SchemaRuleModeRead || rule.Mode == sr.SchemaRuleModeWriteRead
	return !rule.Disabled && rule.Kind == sr.SchemaRuleKindTransform && onRead
}

// parser parses one Avro schema, after those that it refers to. Another schema may refer to other versions of the same names.
type parser struct {
	client *sr.Client
	named  avro.SchemaCache
	seen   map[subjectVersion]bool
}

type subjectVersion struct {
	subject string
	version int
}

func (p *parser) parse(ctx context.Context, schema sr.Schema) (*avro.Schema, error) {
	for _, reference := range schema.References {
		if err := p.include(ctx, subjectVersion{subject: reference.Subject, version: reference.Version}); err != nil {
			return nil, err
		}
	}
	parsed, err := p.named.Parse(schema.Schema, parseOptions()...)
	if err != nil {
		const text = "the record's schema, or one that it refers to, is not valid Avro; the host can see why"
		return nil, execute.Permanent(redact.As(text, err))
	}
	return parsed, nil
}

func (p *parser) include(ctx context.Context, reference subjectVersion) error {
	if p.seen[reference] {
		return nil
	} else if len(p.seen) == mostReferences {
		return execute.Permanent(fmt.Errorf("the record's schema refers to more than %d others", mostReferences))
	}
	p.seen[reference] = true
	// Records outlast the versions that their schemas refer to.
	found, err := p.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.subject, reference.version)
	if err != nil {
		return failure("fetching a schema that the record's refers to", err)
	}
	_, err = p.parse(ctx, found.Schema)
	return err
}

// failure words a client's error, and leaves out the registry's address and its own message.
func failure(doing string, err error) error {
	answer, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		return fmt.Errorf("%s from the registry: %w", doing, redact.Error(err))
	}
	text := fmt.Sprintf("%s from the registry: it answered %d %s", doing, answer.StatusCode, http.StatusText(answer.StatusCode))
	if answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden {
		return execute.Permanent(redact.As(text+"; check the host's credentials", err))
	}
	return redact.As(text, err)
}
