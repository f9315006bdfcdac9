package matfile

import (
	"time"

	"github.com/parquet-go/parquet-go"
	footer "github.com/parquet-go/parquet-go/format"
)

// Dates and times are spelt as in ISO 8601, with only as much of a fraction as they have.
const (
	clockLayout  = "15:04:05.999999999"
	momentLayout = time.DateOnly + "T" + clockLayout

	secondsPerDay = 24 * 60 * 60
)

// timeSpeller takes the annotation of a date, a time of day or a timestamp.
func timeSpeller(logical footer.LogicalTypeValue) speller {
	switch logical := logical.(type) {
	case *footer.TimeType:
		return spellTicks(logical.Unit, clockLayout)
	case *footer.TimestampType:
		if logical.IsAdjustedToUTC {
			return spellTicks(logical.Unit, momentLayout+"Z07:00")
		}
		return spellTicks(logical.Unit, momentLayout)
	default:
		return func(b []byte, v parquet.Value) []byte {
			return time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC().AppendFormat(b, time.DateOnly)
		}
	}
}

// spellTicks is for values that count a unit from the start of 1970.
func spellTicks(unit footer.TimeUnit, layout string) speller {
	tick := time.Nanosecond
	switch unit.Value.(type) {
	case *footer.MilliSeconds:
		tick = time.Millisecond
	case *footer.MicroSeconds:
		tick = time.Microsecond
	}
	perSecond := int64(time.Second / tick)
	return func(b []byte, v parquet.Value) []byte {
		ticks := v.Int64()
		return time.Unix(ticks/perSecond, ticks%perSecond*int64(tick)).UTC().AppendFormat(b, layout)
	}
}

// spellInt96 is for Spark's timestamps: the nanoseconds of a day, and its Julian number.
func spellInt96(b []byte, v parquet.Value) []byte {
	const julian1970 = 2_440_588
	words := v.Int96()
	days, nanoseconds := int64(words[2])-julian1970, int64(words[1])<<32|int64(words[0])
	return time.Unix(days*secondsPerDay, nanoseconds).UTC().AppendFormat(b, momentLayout)
}
