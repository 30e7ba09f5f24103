SELECT concat_ws('|', id, tiny, utiny, small, medium, uint, big, ubig, single, dbl, money, wide, words, padded, bounded,
  lower(hex(bytes)), lower(hex(lob)), day, time_to_sec(clock), moment, brief, instant, yr, choice, choices, doc, preset)
FROM shop.kinds ORDER BY id;
