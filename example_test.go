package garnish_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"testing"

	"example.com/garnish"
)

func ExampleNew() {
	pipeline, err := garnish.New(garnish.Spec{
		Inputs: []garnish.Input{{Name: "orders", Source: garnish.Source{File: "-"}}},
		Tables: []garnish.Table{{Name: "customers", Source: garnish.Source{File: "examples/orders/customers.csv"}, Key: []string{"id"}}},
		Steps:  []garnish.Step{{Join: &garnish.Join{Table: "customers", Key: []string{"buyer"}, Into: "customer"}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	orders := strings.NewReader(`{"buyer":7}` + "\n" + `{"buyer":9}`)
	if _, err := pipeline.Run(context.Background(), garnish.Options{Stdin: orders}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"buyer":7,"customer":{"id":7,"name":"Ada","tier":"gold"}}
	// {"buyer":9,"customer":null,"_miss":{"customer":"unknown_key"}}
}

func ExampleLoad() {
	pipeline, err := garnish.Load("examples/orders/pipeline.yaml")
	if err != nil {
		log.Fatal(err)
	}
	summary, err := pipeline.Run(context.Background(), garnish.Options{Stdout: io.Discard})
	if err != nil {
		log.Fatal(err)
	}
	for _, join := range summary.Joins {
		fmt.Printf("%s: %d of %d\n", join.Table, join.Hits, summary.Events)
	}
	// Output:
	// customers: 2 of 3
	// rates: 3 of 3
}

func ExampleProblems() {
	_, err := garnish.Parse([]byte("inputs:\n  orders: {file: orders.jsonl, tmie: ts}"), "pipeline.yaml")
	problems, _ := errors.AsType[garnish.Problems](err)
	for _, problem := range problems {
		fmt.Println(problem.Place)
	}
	// Output: pipeline.yaml:2:32
}

func TestOrdersExampleGivesItsExpectedFileInEveryRun(t *testing.T) {
	want, err := os.ReadFile("examples/orders/expected.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	pipeline, err := garnish.Load("examples/orders/pipeline.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		var got bytes.Buffer
		if _, err := pipeline.Run(t.Context(), garnish.Options{Stdout: &got}); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Fatalf("got %v and\n%swant\n%s", err, &got, want)
		}
	}
}
