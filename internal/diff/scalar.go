package diff

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/churnq/churnq/internal/jsonscan"
)

// sameScalar sees through differences in escaping, which shippers introduce.
func sameScalar(a, b []byte) bool {
	return bytes.Equal(a, b) || jsonscan.IsString(a) && jsonscan.IsString(b) && bytes.Equal(jsonscan.Text(a), jsonscan.Text(b))
}

// scalarKind judges a change by the values alone: field names differ between every two operators.
func scalarKind(before, after []byte, now time.Time) Kind {
	if !jsonscan.IsString(before) || !jsonscan.IsString(after) {
		switch {
		case areEpochs(before, after, now):
			return Time
		case areNonces(before, after):
			return Token
		}
		return Value
	}
	a, b := jsonscan.Text(before), jsonscan.Text(after)
	if isRFC3339(a) && isRFC3339(b) || areEpochs(a, b, now) {
		return Time
	}
	x, y := differingWords(a, b)
	if mayHoldClock(a) && mayHoldClock(b) {
		a, b = withoutTimes(a), withoutTimes(b)
		if bytes.Equal(a, b) {
			return Time
		}
		x, y = differingWords(a, b)
	}
	switch {
	case shuffledText(a, b):
		return Order
	case areRandom(x, y) || areNonces(a, b):
		return Token
	}
	return Value
}

func isRFC3339(text []byte) bool {
	if len(text) < len("2006-01-02T15:04:05Z") || len(text) > len(time.RFC3339Nano) || text[10] != 'T' {
		return false
	}
	var t time.Time
	return t.UnmarshalText(text) == nil
}

// areEpochs reports whether a number went from a past Unix time to the present
// one, in any unit from seconds to nanoseconds.
func areEpochs(before, after []byte, now time.Time) bool {
	const day = 24 * 60 * 60
	if len(before) < 10 || len(after) < 10 || len(after) > 24 || !isDigit(before[0]) || !isDigit(after[0]) {
		return false
	}
	a, errA := strconv.ParseFloat(string(before), 64)
	b, errB := strconv.ParseFloat(string(after), 64)
	if errA != nil || errB != nil {
		return false
	}
	for unit := 1.0; unit <= 1e9; unit *= 1000 {
		was, is := float64(now.Unix())-a/unit, float64(now.Unix())-b/unit
		if is > -day && is < day && was > -day && was < 30*day {
			return true
		}
	}
	return false
}

// writtenTime matches a date with a time of day, in ISO, Go, HTTP and Unix styles.
var writtenTime = regexp.MustCompile(`(?:\d{4}[-/]\d\d[-/]\d\d[T _]` +
	`|(?:\w{3,9},? )?(?:\d\d?[ -][A-Z][a-z]{2}[ -]\d{2,4}|[A-Z][a-z]{2} +\d\d?(?:,? \d{4})?) )` +
	`\d\d:\d\d:\d\d(?:[.,]\d+)?(?: ?(?:Z|[-+]\d\d:?\d\d))?(?: [A-Z]{3,5} m=[-+][\d.]+)?`)

func withoutTimes(text []byte) []byte { return writtenTime.ReplaceAllLiteral(text, []byte(" ")) }

// mayHoldClock spares most strings the regular expression.
func mayHoldClock(text []byte) bool {
	for {
		i := bytes.IndexByte(text, ':')
		if i < 0 || i+4 >= len(text) {
			return false
		}
		if isDigit(text[i+1]) && text[i+3] == ':' {
			return true
		}
		text = text[i+1:]
	}
}

// shuffledText reports whether a and b are the same comma- or line-separated items in another order.
func shuffledText(a, b []byte) bool {
	return len(a) == len(b) && bytes.ContainsAny(a, ",\n") && sumOfItems(a) == sumOfItems(b)
}

func sumOfItems(text []byte) (sum uint64) {
	for item := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		sum += xxh3.Hash(bytes.TrimSpace(item))
	}
	return sum
}

// differingWords trims the whole words that a and b share at either end.
func differingWords(a, b []byte) (x, y []byte) {
	start := 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start > 0 && isAlphanumeric(a[start-1]) {
		start--
	}
	a, b = a[start:], b[start:]
	end := 0
	for end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	for end > 0 && isAlphanumeric(a[len(a)-end]) {
		end--
	}
	return a[:len(a)-end], b[:len(b)-end]
}

// areRandom reports whether two words read like hashes, UUIDs, salts or passwords.
// A short one can look tame by chance, so of two of one length, one will do.
func areRandom(a, b []byte) bool {
	if len(a) == len(b) {
		return looksRandom(a) || looksRandom(b)
	}
	return looksRandom(a) && looksRandom(b)
}

// looksRandom reports whether word keeps switching between digits and letter
// cases, or is unpronounceable. Names and counters do neither.
func looksRandom(word []byte) bool {
	if len(word) < 8 || bytes.ContainsAny(word, " \t") {
		return false
	}
	var switches, letters, consonants, longestRun int
	var previous byte
	for _, c := range word {
		class := previous
		switch {
		case isDigit(c):
			class = '0'
		case isLetter(c):
			class = 'A' | c&0x20
			letters++
		}
		if consonants++; !isLetter(c) || strings.IndexByte("aeiouy", c|0x20) >= 0 {
			consonants = 0
		}
		longestRun = max(longestRun, consonants)
		// A capital that starts a word, as in NotReady, is no switch.
		if previous != 0 && class != previous && (previous != 'A' || class != 'a') {
			switches++
		}
		previous = class
	}
	return letters > 1 && switches >= 3 && switches*4 >= len(word) || longestRun >= 6
}

// areNonces reports whether two long integers are unrelated: successive readings of a counter start alike.
func areNonces(a, b []byte) bool {
	const shortest = 15
	notDigit := func(r rune) bool { return r < '0' || r > '9' }
	return len(a) >= shortest && len(b) >= shortest && !bytes.Equal(a[:2], b[:2]) &&
		!bytes.ContainsFunc(a, notDigit) && !bytes.ContainsFunc(b, notDigit)
}

func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
