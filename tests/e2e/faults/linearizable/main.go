// Command linearizable judges the history of one compare-and-set register, a JSON array on
// standard input. It prints Ok, Illegal, or Unknown if it runs out of time.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

// An operation is a read, or with Writes an attempt to replace Expected by New. Values are
// positive, and 0 stands for a missing row.
type operation struct {
	Call, Return  int64
	Writes        bool
	Expected, New int
	Unknown       bool // No answer came: it took effect at any time after Call, or never.
	Applied       bool
	Seen          int // What a read or a failed condition found.
}

func step(state, input, _ interface{}) (bool, interface{}) {
	value, op := state.(int), input.(operation)
	if op.Writes && value == op.Expected {
		return op.Applied || op.Unknown, op.New
	}
	return op.Unknown || (!op.Applied && op.Seen == value), value
}

func main() {
	var operations []operation
	decoder := json.NewDecoder(os.Stdin)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&operations); err != nil {
		log.Fatal(err)
	}
	var history []porcupine.Operation
	for _, op := range operations {
		if op.Unknown {
			op.Return = math.MaxInt64
		}
		history = append(history, porcupine.Operation{Input: op, Call: op.Call, Return: op.Return})
	}
	model := porcupine.Model{Init: func() interface{} { return 0 }, Step: step}
	fmt.Println(porcupine.CheckOperationsTimeout(model, history, time.Minute))
}
