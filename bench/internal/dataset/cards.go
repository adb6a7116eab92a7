package dataset

import "time"

// HistoryFile is the name of the transactions that come before the events.
const HistoryFile = "history.jsonl"

// historyShare makes the history one day long and the events five.
const historyShare = 5

// CardPath is the dotted path of the card in a transaction.
func (s Spec) CardPath() string {
	if s.Form == Rough {
		return "payer.card"
	}
	return "card"
}

func (s Spec) historyRows() int { return max(1, s.Events/historyShare) }

// cardFiles are in order of time in both forms, since a peer that goes by arrival would give other features.
func (s Spec) cardFiles() []content {
	return []content{
		{HistoryFile, s.historyRows(), s.transaction},
		{EventsFile, s.Events, func(l *line, n int) { s.transaction(l, s.historyRows()+n) }},
	}
}

func (s Spec) transactionTime(n int) time.Time {
	return firstEvent.Add(24 * time.Hour / time.Duration(s.historyRows()) * time.Duration(n))
}

// Cardless returns a message that has only a time, just after that of message n.
func (s Spec) Cardless(n int) []byte {
	var l line
	l.text(`{"ts":`).timestamp(s.transactionTime(n).Add(time.Millisecond))
	return l.text("}").bytes
}

func (s Spec) transaction(l *line, n int) {
	l.begin(eventStream, n)
	l.field("id").number(n)
	l.field("ts").timestamp(s.transactionTime(n))
	if s.Form == Rough {
		l.field("payer").text(`{"card":`).number(s.key(users, n)).text(`,"tags":["new"]}`)
	} else {
		l.field("card").number(s.key(users, n))
	}
	l.field("amount").money(1000)
	l.field("currency").oneOf("EUR", "USD", "GBP", "JPY")
	l.field("merchant_id").number(s.key(merchants, n))
	l.field("note").oneOf(words[s.Form]...)
	l.end(s.Form)
}
