package lake

import "github.com/RoaringBitmap/roaring/v2/roaring64"

// Positions is a set of positions in a Run.
type Positions = roaring64.Bitmap
