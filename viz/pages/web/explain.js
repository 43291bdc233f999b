// The entry of the step-through page.

import { startLesson } from "#lesson";

startLesson();
