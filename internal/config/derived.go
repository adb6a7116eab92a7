package config

import (
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/hidden"
	"example.com/garnish/internal/data/event"
)

// pipelineFacts is what a Pipeline carries beside its settings.
type pipelineFacts struct {
	origin *origin // nil if the pipeline was built in Go
	// unnamedOutputs are those of which SettleDefaultOutput has yet to choose one.
	unnamedOutputs []string
	functions      connector.Functions
	// defaultCommitInterval says that commit_interval was not set.
	defaultCommitInterval bool
}

func ofPipeline(p *Pipeline) pipelineFacts    { return hidden.Get[pipelineFacts](p) }
func editPipeline(p *Pipeline) *pipelineFacts { return hidden.Edit[pipelineFacts](p) }

// sourceFacts is what a Source carries beside its settings.
type sourceFacts struct {
	keys       []string          // see WithKeyColumns
	named      []string          // see WithNamedColumns
	inherited  event.Zones       // see SourceZones
	s3         S3                // see SourceS3
	ofTable    bool              // see IsTable
	lookedUp   bool              // see IsLookedUpByField
	replicated bool              // see TakesRowsAsChanges
	source     connector.Source  // see CustomSource
	fetcher    connector.Fetcher // see CustomFetcher
	poll       time.Duration     // see PollInterval
	functions  connector.Functions
}

func ofSource(s *Source) sourceFacts    { return hidden.Get[sourceFacts](s) }
func editSource(s *Source) *sourceFacts { return hidden.Edit[sourceFacts](s) }
