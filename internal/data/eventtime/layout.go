package eventtime

import (
	"fmt"
	"strings"
)

// This file reads times by a strftime layout.

const layoutDirectives = "YymdejbBhaAHkIlMSfLNpzZ%"

var layoutShorthands = strings.NewReplacer(
	"%%", "%%", "%F", "%Y-%m-%d", "%D", "%m/%d/%y", "%T", "%H:%M:%S", "%R", "%H:%M", "%:z", "%z", "%-", "%",
)

// expandLayout spells out a layout's shorthands and checks its directives.
func expandLayout(format string) (string, error) {
	if !strings.Contains(format, "%") {
		return "", fmt.Errorf("unknown time_format %q; use unix, unix_ms, unix_us, unix_ns, unix_days, excel, day_first, month_first or a layout such as %s",
			format, "%Y-%m-%d %H:%M:%S")
	}
	layout := layoutShorthands.Replace(format)
	var used []byte
	for i := 0; i < len(layout); i++ {
		if layout[i] != '%' {
			continue
		}
		i++
		if i == len(layout) || strings.IndexByte(layoutDirectives, layout[i]) < 0 {
			return "", fmt.Errorf("time_format %q has an unknown directive; after %% write one of FDTR%s", format, layoutDirectives)
		}
		used = append(used, layout[i])
	}
	uses := func(directives string) bool { return strings.ContainsAny(string(used), directives) }
	switch {
	case !uses("Yy"):
		return "", fmt.Errorf("time_format %q has no year; add %%Y", format)
	case uses("Il") && !uses("p"):
		return "", fmt.Errorf("time_format %q has a 12-hour clock and no %%p; for 24 hours use %%H", format)
	}
	return layout, nil
}

// readLayout reads the whole text by a layout from expandLayout.
func (r *reader) readLayout(layout string) bool {
	var meridiem []byte // applied last, since it may come before the hour
	for i := 0; i < len(layout); i++ {
		var ok bool
		c := layout[i]
		switch {
		case c == ' ':
			ok = r.skipSpaces() || i > 0 && layout[i-1] == ' '
		case c != '%':
			ok = r.skip(c)
		case layout[i+1] == 'p':
			i++
			ok = len(r.rest) >= 2
			if ok {
				meridiem, r.rest = r.rest[:2], r.rest[2:]
			}
		default:
			i++
			ok = r.readDirective(layout[i])
		}
		if !ok {
			return false
		}
	}
	if len(r.rest) > 0 {
		return false
	}
	r.hasOffset = r.hasOffset || spellsUTC(layout)
	r.rest = meridiem
	return meridiem == nil || r.readMeridiem()
}

// spellsUTC reports whether a layout ends in a Z, UTC or GMT that is no directive.
func spellsUTC(layout string) bool {
	endsInZ := strings.HasSuffix(layout, "Z") && !strings.HasSuffix(layout, "%Z")
	return endsInZ || strings.HasSuffix(layout, "UTC") || strings.HasSuffix(layout, "GMT")
}

func (r *reader) readDirective(directive byte) bool {
	if directive == 'e' || directive == 'k' || directive == 'l' {
		r.skipSpaces()
	}
	switch directive {
	case 'Y':
		return r.readNumber(&r.year, 4, 4)
	case 'y':
		return r.readShortYear()
	case 'm':
		return r.readNumber(&r.month, 1, 2)
	case 'b', 'B', 'h':
		return r.readMonthName()
	case 'd', 'e':
		return r.readNumber(&r.day, 1, 2)
	case 'j':
		return r.readNumber(&r.dayOfYear, 1, 3) && r.dayOfYear > 0
	case 'a', 'A':
		return r.readName(weekdayNames) != 0
	case 'H', 'k', 'I', 'l':
		return r.readNumber(&r.hour, 1, 2)
	case 'M':
		return r.readNumber(&r.minute, 1, 2)
	case 'S':
		return r.readNumber(&r.second, 1, 2)
	case 'f', 'L', 'N':
		return r.readFraction()
	case 'z', 'Z':
		return r.readZone()
	}
	return r.skip('%')
}
