package matfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/parquet-go/parquet-go"
	footer "github.com/parquet-go/parquet-go/format"
)

// A parquetColumn says how the values of a column become numbers.
type parquetColumn struct {
	name     string
	typeName string // as [List] gives it
	index    int    // its position among the chunks of a group
	optional bool   // whether it is allowed to have nulls
	decoder  parquet.Type
	pages    []parquetPage // in all groups. They are found only if the column is read.

	// typ is the type that holds its numbers. If it has none, typ is 0 and contents says what it has.
	typ      Type
	contents string

	// The pages hold cells of type inPages. Where that is 0, number decodes each value.
	inPages Type
	number  func(parquet.Value) float64

	text  speller // It is nil if the column cannot be coded.
	coder *coder  // It is nil unless the column is coded.
	spelt []byte  // the latest text
}

// describeColumn also takes the leaves of the schema, because the library drops the mark of a float16.
func describeColumn(from *parquet.Column, leaves []footer.SchemaElement) *parquetColumn {
	c := &parquetColumn{name: from.Name(), index: from.Index(), optional: from.Optional()}
	if !from.Leaf() || from.Repeated() {
		c.typeName, c.contents = "nested", "nested values"
		return c
	}
	c.decoder = from.Type()
	logical := leaves[c.index].LogicalType.Value
	if annotation := from.Type().LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch logical := logical.(type) {
	case nil:
		c.describePlain(from.Type().Kind())
	case *footer.IntType:
		c.describeInteger(int(logical.BitWidth), logical.IsSigned, from.Type().Kind())
	case *footer.DecimalType:
		c.typeName, c.typ = "decimal", Float64
		c.number = func(v parquet.Value) float64 { return fromDecimal(v, int(logical.Scale)) }
	case *footer.Float16Type:
		c.typeName, c.typ = "float16", Float32
		c.number = func(v parquet.Value) float64 {
			return float64(Float16.widener()(binary.LittleEndian.Uint16(v.ByteArray())))
		}
	case *footer.NullType:
		c.typeName, c.typ, c.inPages = "null", Float64, Float64
	case *footer.StringType, *footer.EnumType:
		c.typeName, c.contents, c.text = "string", "text", spellBytes
	case *footer.DateType, *footer.TimeType, *footer.TimestampType:
		c.typeName, c.contents, c.text = from.Type().String(), "dates or times", timeSpeller(logical)
	default:
		c.typeName, c.contents = from.Type().String(), from.Type().String()+" values"
	}
	return c
}

// describePlain is for a column whose type has no annotation.
func (c *parquetColumn) describePlain(kind parquet.Kind) {
	switch kind {
	case parquet.Boolean:
		c.typeName, c.typ = "bool", Uint8
		c.text = func(b []byte, v parquet.Value) []byte { return strconv.AppendBool(b, v.Boolean()) }
		c.number = func(v parquet.Value) float64 { return float64(v.Byte()) }
	case parquet.Int32:
		c.describeInteger(32, true, kind)
	case parquet.Int64:
		c.describeInteger(64, true, kind)
	case parquet.Float:
		c.typeName, c.typ, c.inPages = "float32", Float32, Float32
	case parquet.Double:
		c.typeName, c.typ, c.inPages = "float64", Float64, Float64
	case parquet.Int96: // Spark's timestamps
		c.typeName, c.contents, c.text = kind.String(), "dates or times", spellInt96
	default: // Old writers do not mark their strings.
		c.typeName, c.contents, c.text = "binary", "text", spellBytes
	}
}

func (c *parquetColumn) describeInteger(bits int, signed bool, kind parquet.Kind) {
	c.typeName = fmt.Sprint("int", bits)
	switch {
	case signed && kind == parquet.Int64:
		c.inPages = Int64
		c.text = func(b []byte, v parquet.Value) []byte { return strconv.AppendInt(b, v.Int64(), 10) }
	case signed:
		c.inPages = Int32
		c.text = func(b []byte, v parquet.Value) []byte { return strconv.AppendInt(b, int64(v.Int32()), 10) }
	case kind == parquet.Int64:
		c.inPages = Uint64
		c.text = func(b []byte, v parquet.Value) []byte { return strconv.AppendUint(b, v.Uint64(), 10) }
	default:
		c.inPages = Uint32
		c.text = func(b []byte, v parquet.Value) []byte { return strconv.AppendUint(b, uint64(v.Uint32()), 10) }
	}
	if !signed {
		c.typeName = "u" + c.typeName
	}
	c.typ = c.inPages
	if stored, known := findStored(func(s storedType) bool { return s.name == c.typeName }); known {
		c.typ = stored.typ
	}
}

// fromDecimal returns the float that is nearest to an integer divided by 10^scale.
func fromDecimal(v parquet.Value, scale int) float64 {
	var unscaled big.Int
	switch v.Kind() {
	case parquet.Int32:
		unscaled.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		unscaled.SetInt64(v.Int64())
	default: // It is big-endian, in two's complement.
		digits := v.ByteArray()
		unscaled.SetBytes(digits)
		if len(digits) > 0 && digits[0] >= 0x80 {
			unscaled.Sub(&unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
		}
	}
	// Within these limits both operands are exact, so the quotient is rounded only once.
	const exactBits, exactPower = 53, 22
	if unscaled.BitLen() <= exactBits && 0 <= scale && scale <= exactPower {
		return float64(unscaled.Int64()) / math.Pow10(scale)
	}
	x, _ := strconv.ParseFloat(unscaled.String()+"e"+strconv.Itoa(-scale), 64) // Too large a number is infinite.
	return x
}

// code makes the column give the codes of its texts, in place of numbers.
func (c *parquetColumn) code(with *coder) {
	c.typ, c.inPages, c.coder = Float64, 0, with
}

// numberOf returns what a value stands for in a column that has no type inPages.
func (c *parquetColumn) numberOf(v parquet.Value) (float64, error) {
	if c.coder == nil {
		return c.number(v), nil
	}
	c.spelt = c.text(c.spelt[:0], v)
	return c.codeOf(c.spelt)
}

func (c *parquetColumn) codeOf(text []byte) (float64, error) {
	code, err := c.coder.code(text)
	if err != nil {
		return 0, bad("%.40q %w", text, err)
	}
	return float64(code), nil
}

// A speller appends the text of a value to b.
type speller func(b []byte, v parquet.Value) []byte

func spellBytes(b []byte, v parquet.Value) []byte { return append(b, v.ByteArray()...) }
