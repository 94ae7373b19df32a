// For scripts/benchmark: prepared point reads or writes through the Go driver, on the table that
// `manto bench load` fills. It checks every value that it reads, and prints its figures as JSON.
package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"flag"
	"log"
	"math/rand"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
)

var (
	host       = flag.String("host", "127.0.0.1", "the server")
	rows       = flag.Int64("rows", 1000000, "keys in the table")
	valueBytes = flag.Int("value-bytes", 200, "the size of a value")
	protocol   = flag.Int("protocol", 4, "the native protocol's version")
	goroutines = flag.Int("goroutines", 1024, "each has one request in flight")
	coalesce   = flag.Duration("coalesce", 2*time.Millisecond, "how long requests gather for a send")
	duration   = flag.Duration("duration", 10*time.Second, "of the run")
)

// SplitMix64.
func next(state *uint64) uint64 {
	*state += 0x9e3779b97f4a7c15
	mixed := (*state ^ *state>>30) * 0xbf58476d1ce4e5b9
	mixed = (mixed ^ mixed>>27) * 0x94d049bb133111eb
	return mixed ^ mixed>>31
}

// The same bytes as src/cli/bench/pattern.c gives.
func fillPattern(value []byte, key int64, stamp uint64) {
	state := uint64(key)
	state = next(&state) ^ stamp
	state = next(&state) ^ uint64(len(value))
	binary.LittleEndian.PutUint64(value, stamp)
	at := 8
	for ; at+8 <= len(value); at += 8 {
		binary.LittleEndian.PutUint64(value[at:], next(&state))
	}
	for ; at < len(value); at++ {
		value[at] = byte(next(&state))
	}
}

// A workload makes one request. It may use `pattern`, which has the size of a value.
type workload func(session *gocql.Session, key int64, pattern []byte) error

func read(session *gocql.Session, key int64, pattern []byte) error {
	var value []byte
	err := session.Query("SELECT v FROM kv WHERE k = ?", key).Scan(&value)
	if err != nil && err != gocql.ErrNotFound {
		return err
	}
	if len(value) == len(pattern) {
		fillPattern(pattern, key, binary.LittleEndian.Uint64(value))
	}
	if !bytes.Equal(value, pattern) {
		log.Fatalf("key %d: the value is missing, or not one that was written to it", key)
	}
	return nil
}

func write(session *gocql.Session, key int64, pattern []byte) error {
	fillPattern(pattern, key, uint64(time.Now().UnixMicro()))
	return session.Query("INSERT INTO kv (k, v) VALUES (?, ?)", key, pattern).Exec()
}

// With the driver's default of two connections.
func connect() *gocql.Session {
	cluster := gocql.NewCluster(*host)
	cluster.Keyspace = "bench"
	cluster.Consistency = gocql.One
	cluster.ProtoVersion = *protocol
	cluster.WriteCoalesceWaitTime = *coalesce
	cluster.Timeout = time.Minute
	session, err := cluster.CreateSession()
	if err != nil {
		log.Fatal(err)
	}
	return session
}

func run(session *gocql.Session, request workload) map[string]float64 {
	var requests, errors atomic.Int64
	var workers sync.WaitGroup
	start := time.Now()
	for i := 0; i < *goroutines; i++ {
		workers.Add(1)
		go func(keys *rand.Rand) {
			defer workers.Done()
			pattern := make([]byte, *valueBytes)
			for time.Since(start) < *duration {
				if err := request(session, keys.Int63n(*rows), pattern); err == nil {
					requests.Add(1)
				} else if errors.Add(1) == 1 {
					log.Print("first error: ", err)
				}
			}
		}(rand.New(rand.NewSource(start.UnixNano() + int64(i))))
	}
	workers.Wait()
	seconds := time.Since(start).Seconds()
	return map[string]float64{
		"seconds":             seconds,
		"requests":            float64(requests.Load()),
		"requests_per_second": float64(requests.Load()) / seconds,
		"errors":              float64(errors.Load()),
	}
}

func main() {
	flag.Parse()
	request := map[string]workload{"read": read, "write": write}[flag.Arg(0)]
	if request == nil || *valueBytes < 16 || *rows < 1 {
		log.Fatal("usage: load [OPTION]... read|write")
	}
	debug.SetGCPercent(400)
	session := connect()
	defer session.Close()
	if err := json.NewEncoder(os.Stdout).Encode(run(session, request)); err != nil {
		log.Fatal(err)
	}
}
