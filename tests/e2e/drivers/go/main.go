// The Go driver's side of test_drivers.py, which says what each line means.
package main

import (
	"fmt"
	"log"
	"os"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func page(session *gocql.Session) {
	for key := 0; key < 1000; key++ {
		check(session.Query("INSERT INTO items (k, v) VALUES (?, ?)", key, 3*key).Exec())
	}
	var rows, sum, pages, value int
	for state := []byte(nil); pages == 0 || len(state) > 0; pages++ {
		result := session.Query("SELECT v FROM items").PageSize(64).PageState(state).Iter()
		state = result.PageState()
		for result.Scan(&value) {
			rows++
			sum += value
		}
		check(result.Close())
	}
	fmt.Println("paged", rows, sum, pages)
}

func followSchemaChange(session *gocql.Session) {
	// The driver keeps this metadata until an event tells it otherwise.
	hasColumn := func() bool {
		keyspace, err := session.KeyspaceMetadata("shop")
		check(err)
		return keyspace.Tables["items"].Columns["colour"] != nil
	}
	read := func() interface{} {
		row := map[string]interface{}{}
		check(session.Query("SELECT * FROM items WHERE k = ?", 7).MapScan(row))
		return row["colour"]
	}
	if hasColumn() || read() != nil {
		log.Fatal("the column exists too early")
	}
	fmt.Println("waiting")
	for !hasColumn() || read() == "" {
		time.Sleep(50 * time.Millisecond)
	}
	fmt.Println("added", read())
}

func main() {
	cluster := gocql.NewCluster(os.Args[1])
	cluster.Keyspace = "shop"
	cluster.Timeout = time.Minute
	cluster.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())
	session, err := cluster.CreateSession()
	check(err)
	defer session.Close()
	for _, host := range session.GetHosts() {
		fmt.Println("node", host.ConnectAddress(), host.DataCenter(), host.Rack(), len(host.Tokens()))
	}
	page(session)
	followSchemaChange(session)
}
