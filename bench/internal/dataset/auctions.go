package dataset

import (
	"math"
	"time"
)

// Nexmark's events come one a millisecond, in rounds of one person, three auctions and 46 bids.
// Each kind has a file of its own, in which a line's number is also its id.
const (
	roundEvents, roundAuctions, roundBids = 50, 3, 46

	openAuctions = 100  // the newest, which get the bids
	activePeople = 1000 // the newest, who sell and bid
	idLead       = 10   // how far an id may be ahead of the newest
	labelRows    = 10_000
	rareChannels = 10_000
)

// The streams of randomness.
const (
	personStream = 100 + iota
	auctionStream
	bidStream
	labelStream
)

// AuctionFiles are those of a data set of auctions.
var AuctionFiles = []string{"people.jsonl", "auctions.jsonl", "bids.jsonl", "labels.jsonl"}

// firstRound is just before midnight, so that even a small data set has two days.
var firstRound = time.Date(2026, time.January, 1, 23, 59, 55, 0, time.UTC)

func (s Spec) auctionFiles() []content {
	rounds := max(1, s.Events/roundEvents)
	return []content{
		{AuctionFiles[0], rounds, s.person},
		{AuctionFiles[1], rounds * roundAuctions, s.auction},
		{AuctionFiles[2], rounds * roundBids, s.bid},
		{AuctionFiles[3], labelRows, s.label},
	}
}

func roundTime(round, place int) time.Time {
	return firstRound.Add(time.Duration(round*roundEvents+place) * time.Millisecond)
}

func (s Spec) person(l *line, n int) {
	l.begin(personStream, n)
	l.field("id").number(n)
	l.field("name").oneOf("Ada Berg", "Bo Chen", "Cy Dutta", "Di Engel", "Ed Faro", "Flo Grant")
	l.field("email").text(`"`).letters(7).text("@").letters(5).text(`.example"`)
	l.field("card").text(`"`).digits(l.below(1e16), 16).text(`"`)
	l.field("city").oneOf("Phoenix", "Fresno", "Boise", "Portland", "Bend", "Seattle", "Cheyenne")
	l.field("state").oneOf("AZ", "CA", "ID", "OR", "WA", "WY")
	l.field("ts").timestamp(roundTime(n, 0))
	s.extra(l, 100)
}

func (s Spec) auction(l *line, n int) {
	round := n / roundAuctions
	opened := roundTime(round, 1+n%roundAuctions)
	l.begin(auctionStream, n)
	initial := l.price()
	l.field("id").number(n)
	l.field("item").text(`"`).letters(12).text(`"`)
	l.field("description").text(`"`).letters(60).text(`"`)
	l.field("initial_bid").number(initial)
	l.field("reserve").number(initial + l.price())
	l.field("ts").timestamp(opened)
	l.field("expires").timestamp(opened.Add(time.Duration(1+l.below(3500)) * time.Millisecond))
	l.field("seller").number(l.recentID(round, activePeople, 4))
	l.field("category").number(10 + l.below(5))
	s.extra(l, 300)
}

func (s Spec) bid(l *line, n int) {
	round := n / roundBids
	l.begin(bidStream, n)
	l.field("auction").number(l.recentID((round+1)*roundAuctions-1, openAuctions, 2))
	l.field("bidder").number(l.recentID(round, activePeople, 4))
	l.field("price").number(l.price())
	channel := l.below(2 * rareChannels)
	if channel < rareChannels {
		l.field("channel").text(`"channel-`).number(channel).text(`"`)
	} else {
		l.field("channel").oneOf("Apple", "Google", "Facebook", "Baidu")
	}
	l.field("url").text(`"https://shop.example/`).letters(4).text("/").letters(4).text("/").letters(4).text("/item.htm?query=1")
	if channel < rareChannels && channel%10 != 0 {
		l.text("&channel_id=").number(channel)
	}
	l.text(`"`)
	l.field("ts").timestamp(roundTime(round, 1+roundAuctions+n%roundBids))
	s.extra(l, 60)
}

func (s Spec) label(l *line, n int) {
	l.begin(labelStream, n)
	l.field("id").number(n)
	l.field("label").text(`"`).letters(8).text(`"`)
	l.end(s.Form)
}

// extra ends a line with padding.
func (s Spec) extra(l *line, length int) {
	l.field("extra").text(`"`).letters(length/2 + l.below(length))
	if s.Form == Rough {
		l.text(`\n\"caf\u00e9\"`)
	}
	l.text(`"`).end(s.Form)
}

// recentID gives, once in so many times, any of the newest ids. Otherwise it gives the one that is hot.
func (l *line) recentID(newest, window, onceIn int) int {
	const hotRun = 100
	if l.below(onceIn) > 0 {
		return newest - newest%hotRun
	}
	oldest := max(0, newest-window+1)
	return oldest + l.below(newest+1+idLead-oldest)
}

// price is spread evenly over the powers of ten from 100 to 100,000,000.
func (l *line) price() int {
	const steps = 1 << 20
	return int(math.Pow(10, 2+6*float64(l.below(steps))/steps))
}

func (l *line) letters(count int) *line {
	for range count {
		l.bytes = append(l.bytes, byte('a'+l.below(26)))
	}
	return l
}
