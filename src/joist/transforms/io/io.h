#pragma once

// All transforms that read and write files. A pipeline of text alone compiles faster with text.h.

#include "joist/transforms/io/files.h"
#include "joist/transforms/io/records.h"
#include "joist/transforms/io/text.h"
