// Command exprpeer applies rules by evaluating each on every event, with the virtual machine of
// expr-lang/expr, on all cores:
//
//	exprpeer RULES EVENTS OUTPUT-FOLDER
//
// The rules are in the order in which they apply, and no two set the same field of one event.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"
)

type rule struct {
	ID   string
	When program
	Set  map[string]program
}

type program struct{ *vm.Program }

func (p *program) UnmarshalText(text []byte) (err error) {
	p.Program, err = expr.Compile(string(text), expr.Env(map[string]any{}), expr.AllowUndefinedVariables())
	return err
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: exprpeer RULES EVENTS OUTPUT-FOLDER")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(rulesFile, eventsFile, folder string) error {
	rows, err := readLines(rulesFile)
	if err != nil {
		return err
	}
	rules := make([]rule, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row, &rules[i]); err != nil {
			return err
		}
	}
	events, err := readLines(eventsFile)
	if err != nil {
		return err
	}
	var workers sync.WaitGroup
	failures := make([]error, runtime.GOMAXPROCS(0))
	for i := range failures {
		share := events[i*len(events)/len(failures) : (i+1)*len(events)/len(failures)]
		workers.Go(func() { failures[i] = work(rules, share, filepath.Join(folder, fmt.Sprintf("%d.jsonl", i))) })
	}
	workers.Wait()
	return errors.Join(failures...)
}

func readLines(path string) ([][]byte, error) {
	text, err := os.ReadFile(path)
	return slices.Collect(bytes.Lines(text)), err
}

func work(rules []rule, events [][]byte, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var machine vm.VM
	output := bufio.NewWriterSize(file, 1<<20)
	for _, line := range events {
		added, err := apply(&machine, rules, line)
		if err != nil {
			return err
		}
		fmt.Fprintf(output, "%s,%s\n", bytes.TrimSuffix(line, []byte("}\n")), added[1:])
	}
	return output.Flush()
}

// apply returns the fields that the rules add, as a JSON object.
func apply(machine *vm.VM, rules []rule, line []byte) ([]byte, error) {
	var event map[string]any
	if err := json.Unmarshal(line, &event); err != nil {
		return nil, err
	}
	added := map[string]any{}
	fired := []string{}
	for i := range rules {
		holds, err := machine.Run(rules[i].When.Program, event)
		if err != nil {
			return nil, err
		}
		if holds != true {
			continue
		}
		fired = append(fired, rules[i].ID)
		for field, value := range rules[i].Set {
			added[field], err = machine.Run(value.Program, event)
			if err != nil {
				return nil, err
			}
		}
	}
	added["rules"] = fired
	return json.Marshal(added)
}
