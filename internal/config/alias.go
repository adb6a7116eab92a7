package config

import "example.com/garnish/pipeline"

// The settings, as package pipeline defines and describes them.
//
//nolint:revive,errname // Their comments are there.
type (
	Pipeline     = pipeline.Spec
	Input        = pipeline.Input
	Source       = pipeline.Source
	SQL          = pipeline.SQL
	HTTP         = pipeline.HTTP
	Types        = pipeline.Types
	With         = pipeline.With
	Table        = pipeline.Table
	OnDemand     = pipeline.OnDemand
	Snapshot     = pipeline.Snapshot
	Kafka        = pipeline.Kafka
	S3           = pipeline.S3
	Kinesis      = pipeline.Kinesis
	TLS          = pipeline.TLS
	SASL         = pipeline.SASL
	Registry     = pipeline.Registry
	Output       = pipeline.Output
	Step         = pipeline.Step
	Assignment   = pipeline.Assignment
	Rules        = pipeline.Rules
	Patterns     = pipeline.Patterns
	Join         = pipeline.Join
	Field        = pipeline.Field
	Alternate    = pipeline.Alternate
	AsOf         = pipeline.AsOf
	Correct      = pipeline.Correct
	Wait         = pipeline.Wait
	Keeping      = pipeline.Keeping
	Features     = pipeline.Features
	Window       = pipeline.Window
	Slide        = pipeline.Slide
	Compute      = pipeline.Compute
	Dedupe       = pipeline.Dedupe
	Pair         = pipeline.Pair
	Sequence     = pipeline.Sequence
	SequenceItem = pipeline.SequenceItem
	Side         = pipeline.Side
	Process      = pipeline.Process
	Call         = pipeline.Call
	Roll         = pipeline.Roll
	Webhook      = pipeline.Webhook
	RedisKeys    = pipeline.RedisKeys
	RedisTable   = pipeline.RedisTable
	Hold         = pipeline.Hold
	Problems     = pipeline.Problems
	Problem      = pipeline.Problem
	Place        = pipeline.Place
)

// The versions that a join can take.
const (
	Latest     = pipeline.Latest
	AtOrBefore = pipeline.AtOrBefore
	Before     = pipeline.Before
)
