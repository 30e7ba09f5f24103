package flight

import (
	"github.com/apache/arrow-go/v18/arrow"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
)

const uuidSize, maxDecimalDigits = 16, 38

// arrowTypes has the kinds that are not sent as text, whatever their modifiers.
var arrowTypes = map[types.Kind]arrow.DataType{
	types.Bool: arrow.FixedWidthTypes.Boolean, types.OID: arrow.PrimitiveTypes.Uint32,
	types.Int2: arrow.PrimitiveTypes.Int16, types.Int4: arrow.PrimitiveTypes.Int32, types.Int8: arrow.PrimitiveTypes.Int64,
	types.Float4: arrow.PrimitiveTypes.Float32, types.Float8: arrow.PrimitiveTypes.Float64,
	types.Bytea: arrow.BinaryTypes.Binary, types.Roaring: arrow.BinaryTypes.Binary, types.UUID: &arrow.FixedSizeBinaryType{ByteWidth: uuidSize},
	types.Date: arrow.FixedWidthTypes.Date32, types.Time: arrow.FixedWidthTypes.Time64us, types.Interval: arrow.FixedWidthTypes.MonthDayNanoInterval,
	types.Timestamp: &arrow.TimestampType{Unit: arrow.Microsecond}, types.TimestampTZ: arrow.FixedWidthTypes.Timestamp_us,
}

func arrowType(t types.Type) arrow.DataType {
	switch {
	case t.IsArray:
		return arrow.ListOfField(arrowField("item", t.Elem()))
	case t.Kind == types.Vector && t.HasMod:
		return arrow.FixedSizeListOf(t.Precision, arrow.PrimitiveTypes.Float32)
	case t.Kind == types.Vector:
		return arrow.ListOf(arrow.PrimitiveTypes.Float32)
	case t.Kind == types.Numeric && t.HasMod && t.Precision <= maxDecimalDigits && 0 <= t.Scale && int32(t.Scale) <= t.Precision:
		return &arrow.Decimal128Type{Precision: t.Precision, Scale: int32(t.Scale)}
	case arrowTypes[t.Kind] != nil:
		return arrowTypes[t.Kind]
	}
	return arrow.BinaryTypes.String
}

func arrowField(name string, t types.Type) arrow.Field {
	metadata := map[string]string{flightsql.TypeNameKey: t.String()}
	if t.Is(types.UUID) {
		metadata[ipc.ExtensionTypeKeyName], metadata[ipc.ExtensionMetadataKeyName] = "arrow.uuid", ""
	}
	return arrow.Field{Name: name, Type: arrowType(t), Nullable: true, Metadata: arrow.MetadataFrom(metadata)}
}

func schemaOf(fields []query.Field) *arrow.Schema {
	converted := make([]arrow.Field, len(fields))
	for i, field := range fields {
		converted[i] = arrowField(field.Name, field.Type)
	}
	return arrow.NewSchema(converted, nil)
}

func serialize(schema *arrow.Schema) []byte {
	return arrowflight.SerializeSchema(schema, memory.DefaultAllocator)
}

// numberKinds has the kinds of the Arrow types of numbers.
var numberKinds = map[arrow.Type]types.Kind{
	arrow.INT8: types.Int2, arrow.UINT8: types.Int2, arrow.INT16: types.Int2, arrow.UINT16: types.Int4, arrow.INT32: types.Int4,
	arrow.UINT32: types.Int8, arrow.INT64: types.Int8, arrow.UINT64: types.Numeric,
	arrow.FLOAT16: types.Float4, arrow.FLOAT32: types.Float4, arrow.FLOAT64: types.Float8,
	arrow.DECIMAL32: types.Numeric, arrow.DECIMAL64: types.Numeric, arrow.DECIMAL128: types.Numeric, arrow.DECIMAL256: types.Numeric,
}

// naturalType returns the SQL type of an Arrow type. That of text is Unknown, since text can be read as any.
func naturalType(t arrow.DataType) types.Type {
	switch t := t.(type) {
	case arrow.ExtensionType:
		if t.ExtensionName() == "arrow.uuid" {
			return types.UUID.Type()
		}
	case *arrow.DictionaryType:
		return naturalType(t.ValueType)
	case arrow.ListLikeType:
		if elem := naturalType(t.Elem()); !elem.Is(types.Unknown) {
			return elem.ArrayOf()
		}
		return types.Text.Array()
	case *arrow.TimestampType:
		if t.TimeZone != "" {
			return types.TimestampTZ.Type()
		}
		return types.Timestamp.Type()
	case *arrow.BooleanType:
		return types.Bool.Type()
	case *arrow.BinaryType, *arrow.LargeBinaryType, *arrow.BinaryViewType, *arrow.FixedSizeBinaryType:
		return types.Bytea.Type()
	case *arrow.Date32Type, *arrow.Date64Type:
		return types.Date.Type()
	case *arrow.Time32Type, *arrow.Time64Type:
		return types.Time.Type()
	case *arrow.DurationType, *arrow.MonthDayNanoIntervalType:
		return types.Interval.Type()
	}
	return numberKinds[t.ID()].Type()
}

// declaredType returns the type to declare for a parameter that is given Arrow values, or Unknown to leave it as inferred.
// Drivers choose types for their users, so an integer may stand for any number and a list for a vector. Other values keep
// their own type, so that 2.5 is not rounded to be compared with an integer.
func declaredType(inferred types.Type, given arrow.DataType) types.Type {
	natural := naturalType(given)
	isNumber := inferred.Kind.Info().Category == 'N'
	switch integral := natural.Kind == types.Int2 || natural.Kind == types.Int4 || natural.Kind == types.Int8; {
	case inferred.Is(types.Vector), inferred.Is(types.UUID), isNumber && integral, natural == types.Text.Array() && inferred.IsArray:
		return types.Unknown.Type()
	}
	return natural
}
