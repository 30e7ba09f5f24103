package daemon

import (
	"fmt"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

func (c *Config) logger() (*zap.Logger, error) {
	if c.Logger != nil {
		return c.Logger, nil
	}
	level, err := zapcore.ParseLevel(c.LogLevel)
	if err != nil {
		return nil, fmt.Errorf("log_level is %q, and must be debug, info, warn or error", c.LogLevel)
	}
	layout := zap.NewProductionEncoderConfig()
	layout.EncodeTime, layout.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	var encoder zapcore.Encoder
	switch c.LogFormat {
	case "console":
		encoder = zapcore.NewConsoleEncoder(layout)
	case "json":
		encoder = zapcore.NewJSONEncoder(layout)
	default:
		return nil, fmt.Errorf("log_format is %q, and must be console or json", c.LogFormat)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level)), nil
}
