package launch

import (
	"context"
	"errors"
	"fmt"

	"example.com/garnish/connector"
)

// checkKafkaState is CheckEdit for the state in the changelogs, which may be in use.
func (e *Engine) checkKafkaState(ctx context.Context) (findings []string, err error) {
	defer func() { err = e.hideSecrets(errors.Join(err, e.close())) }()
	archive, err := e.openKafkaArchive()
	if err != nil {
		return nil, err
	}
	contents, err := archive.Read(ctx, false)
	if _, outage := errors.AsType[*connector.OutageError](err); outage {
		return []string{e.redact(fmt.Sprintf("the steps' state is in Kafka and was not read (%v); a run checks it as it starts, and exits 2 if any would be orphaned", err))}, nil
	} else if err != nil {
		return nil, err
	}
	if problems := archive.Orphans(); problems != nil {
		return nil, problems
	}
	for _, s := range contents.Steps(nil) {
		findings = append(findings, fmt.Sprintf("step %s keeps its state", s.ID))
	}
	return append(findings, "no state in Kafka is orphaned"), nil
}
