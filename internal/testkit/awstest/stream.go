package awstest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	shardsInPage   = 3
	readsPerSecond = 5
	retention      = 24 * time.Hour
)

// Stream is a Kinesis server with one stream, which does what moto does not: it ends a
// shard that is split or merged, pages its listing, and lets records and iterators expire.
type Stream struct {
	// Endpoint is its URL.
	Endpoint string

	mu         sync.Mutex
	shards     []*shard
	created    time.Time
	ahead      time.Duration // of its clock
	sequence   int
	generation int // of the iterators that are still good
	troubles   []string
	tooFast    int
}

type shard struct {
	parents []int
	records []record
	trimmed int // how many of those have expired
	last    int // its ending sequence number, or 0 while it is open
	closed  time.Time
	reads   []time.Time // within the last second
}

type record struct {
	sequence int
	data     []byte
	arrived  time.Time
}

// Empty is a trouble: a reply with no records, although there are some.
const Empty = "empty"

// NewStream returns one with shards that are numbered from 0. It ends with the test.
func NewStream(t testing.TB, shards int) *Stream {
	s := new(Stream)
	s.Recreate(shards)
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.Endpoint = server.URL
	return s
}

func (s *Stream) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// Recreate deletes the stream, and makes another of its name.
func (s *Stream) Recreate(shards int) {
	defer s.lock()()
	s.created = s.created.Add(time.Hour)
	s.shards = nil
	for range shards {
		s.shards = append(s.shards, new(shard))
	}
}

// Put adds records to a shard.
func (s *Stream) Put(number int, data ...string) {
	defer s.lock()()
	for _, text := range data {
		s.sequence += 7
		s.shards[number].records = append(s.shards[number].records, record{s.sequence, []byte(text), s.now()})
	}
}

// Split closes a shard, and returns the numbers of its children.
func (s *Stream) Split(parent int) (left, right int) {
	defer s.lock()()
	return s.succeed(parent), s.succeed(parent)
}

// Merge closes two shards, and returns the number of their child.
func (s *Stream) Merge(parent, adjacent int) int {
	defer s.lock()()
	return s.succeed(parent, adjacent)
}

func (s *Stream) succeed(parents ...int) int {
	s.sequence++
	for _, parent := range parents {
		s.shards[parent].last = s.sequence
		s.shards[parent].closed = s.now()
	}
	s.shards = append(s.shards, &shard{parents: parents})
	return len(s.shards) - 1
}

// Now returns the time by its clock.
func (s *Stream) Now() time.Time {
	defer s.lock()()
	return s.now()
}

func (s *Stream) now() time.Time { return time.Now().Add(s.ahead) }

// Pass moves its clock on. Iterators expire, and so do records and closed shards after a day.
func (s *Stream) Pass(by time.Duration) {
	defer s.lock()()
	s.ahead += by
	s.generation++
	for _, held := range s.shards {
		for held.trimmed < len(held.records) && s.now().Sub(held.records[held.trimmed].arrived) > retention {
			held.trimmed++
		}
	}
}

// Trouble has the next reads meet Empty, or the errors with some codes, one each.
func (s *Stream) Trouble(troubles ...string) {
	defer s.lock()()
	s.troubles = append(s.troubles, troubles...)
}

// TooFast returns how many reads were beyond five a second of their shard.
func (s *Stream) TooFast() int {
	defer s.lock()()
	return s.tooFast
}

// ShardID returns the name of the shard with a number.
func ShardID(number int) string { return fmt.Sprintf("shardId-%012d", number) }

// sequenceOf is as long as the real ones, which fit no integer.
func sequenceOf(number int) string { return fmt.Sprintf("4959%052d", number) }

func seconds(at time.Time) float64 { return float64(at.UnixMilli()) / 1000 }

type request struct {
	StreamName, NextToken                     string
	ShardID, ShardIteratorType, ShardIterator string
	StartingSequenceNumber                    string
	Timestamp                                 float64
	Limit                                     int
}

type object = map[string]any

func refusal(code string) object { return object{"__type": code, "message": "refused by the test"} }

func (s *Stream) serve(w http.ResponseWriter, r *http.Request) {
	var asked request
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	reply := s.answer(action, asked)
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	w.Header().Set("Date", s.Now().UTC().Format(http.TimeFormat))
	if reply["__type"] != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(reply) // the client may have been killed
}

func (s *Stream) answer(action string, asked request) object {
	defer s.lock()()
	switch action {
	case "DescribeStreamSummary":
		return object{"StreamDescriptionSummary": object{
			"StreamARN": "arn:aws:kinesis:us-east-1:1:stream/" + asked.StreamName, "StreamStatus": "ACTIVE",
			"StreamCreationTimestamp": s.created.Hour(), "RetentionPeriodHours": retention.Hours(),
		}}
	case "ListShards":
		return s.listShards(asked)
	case "GetShardIterator":
		return s.seek(asked)
	case "GetRecords":
		return s.getRecords(asked)
	}
	return refusal("UnknownOperationException")
}

func (s *Stream) has(number int) bool {
	return number < len(s.shards) && (s.shards[number].last == 0 || s.now().Sub(s.shards[number].closed) <= retention)
}

func (s *Stream) listShards(asked request) object {
	if (asked.StreamName == "") == (asked.NextToken == "") {
		return refusal("InvalidArgumentException")
	}
	number, _ := strconv.Atoi(asked.NextToken) // 0 for the first page
	page := []object{}
	for ; number < len(s.shards) && len(page) < shardsInPage; number++ {
		if !s.has(number) {
			continue
		}
		sequences := object{"StartingSequenceNumber": sequenceOf(0)}
		if last := s.shards[number].last; last > 0 {
			sequences["EndingSequenceNumber"] = sequenceOf(last)
		}
		listed := object{"ShardId": ShardID(number), "SequenceNumberRange": sequences}
		for i, parent := range s.shards[number].parents {
			listed[[]string{"ParentShardId", "AdjacentParentShardId"}[i]] = ShardID(parent)
		}
		page = append(page, listed)
	}
	if number == len(s.shards) {
		return object{"Shards": page}
	}
	return object{"Shards": page, "NextToken": strconv.Itoa(number)}
}

func (s *Stream) iterator(number, index int) string { return fmt.Sprint(s.generation, number, index) }

func (s *Stream) seek(asked request) object {
	number, err := strconv.Atoi(strings.TrimPrefix(asked.ShardID, "shardId-"))
	if err != nil || !s.has(number) {
		return refusal("ResourceNotFoundException")
	}
	isWanted, known := map[string]func(record) bool{
		"TRIM_HORIZON":       func(record) bool { return true },
		"AT_TIMESTAMP":       func(r record) bool { return seconds(r.arrived) >= asked.Timestamp },
		"AT_SEQUENCE_NUMBER": func(r record) bool { return sequenceOf(r.sequence) >= asked.StartingSequenceNumber },
	}[asked.ShardIteratorType]
	if !known {
		return refusal("InvalidArgumentException")
	}
	records := s.shards[number].records
	index := slices.IndexFunc(records, isWanted)
	if index < 0 {
		index = len(records)
	}
	return object{"ShardIterator": s.iterator(number, index)}
}

func (s *Stream) getRecords(asked request) object {
	var generation, number, index int
	if _, err := fmt.Sscan(asked.ShardIterator, &generation, &number, &index); err != nil || !s.has(number) {
		return refusal("ResourceNotFoundException")
	}
	held := s.shards[number]
	held.reads = append(slices.DeleteFunc(held.reads, func(at time.Time) bool { return time.Since(at) >= time.Second }), time.Now())
	if len(held.reads) > readsPerSecond {
		s.tooFast++
	}
	if generation != s.generation {
		return refusal("ExpiredIteratorException")
	}
	if len(s.troubles) > 0 {
		trouble := s.troubles[0]
		s.troubles = s.troubles[1:]
		if trouble != Empty {
			return refusal(trouble)
		}
		return object{"Records": []object{}, "NextShardIterator": asked.ShardIterator, "MillisBehindLatest": 1000}
	}
	index = min(max(index, held.trimmed), len(held.records)) // without a word, as the real one does
	end := min(index+asked.Limit, len(held.records))
	records := []object{}
	for _, r := range held.records[index:end] {
		records = append(records, object{"SequenceNumber": sequenceOf(r.sequence), "Data": r.data, "PartitionKey": "k", "ApproximateArrivalTimestamp": seconds(r.arrived)})
	}
	reply := object{"Records": records, "MillisBehindLatest": len(held.records) - end}
	if held.last == 0 || end < len(held.records) {
		reply["NextShardIterator"] = s.iterator(number, end)
	}
	return reply
}
