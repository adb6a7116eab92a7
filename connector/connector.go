// Package connector is what a program implements to give Garnish a [Source] of
// events or rows, a [Sink] or [Destination] for events, a [Fetcher] of rows by key, or
// a [Function] for expressions. It imports nothing but the standard library.
//
// A [Registry] gives them names:
//
//	connectors := connector.Registry{
//		Sources:   connector.Sources{"ledger": connector.WithSettings(newLedger)},
//		Functions: connector.Functions{"luhn": connector.Func1(luhn)},
//	}
//
// A pipeline that is loaded with it can use those names:
//
//	inputs:
//	  payments: {use: ledger, with: {account: acme}}
//	steps:
//	  - filter: luhn(card)
//
// [FromSeq], [FromChannel] and [ToChannel] connect a pipeline to the program that runs it.
// Package connectortest checks that a connector keeps its contract.
package connector
