// Private: the documents of dump and load.
FluidmlJSON {
	// parseJSON makes every value a String, so real text is marked first: the label "007" is not the number 7.
	*parse { |text|
		var marked = String.new(text.size), inText = false, isEscaped = false;
		text.do { |char|
			marked = marked.add(char);
			if(char == $" and: { isEscaped.not }) {
				inText = inText.not;
				if(inText) { marked = marked.add($s) }
			};
			isEscaped = char == $\\ and: { isEscaped.not }
		};
		^this.restore(marked.parseJSON)
	}

	*restore { |item|
		var restored;
		if(item.isKindOf(Dictionary)) {
			restored = Dictionary.new;
			item.keysValuesDo { |key, value| restored[key.drop(1)] = this.restore(value) };
			^restored
		};
		if(item.isString.not) { ^item !? { item.collect { |each| this.restore(each) } } };
		if(item[0] == $s) { ^item.drop(1) };
		if(item == "true" or: { item == "false" }) { ^item == "true" };
		^if(item.size < 10 and: { item.every { |char| char.isDecDigit or: { char == $- } } }) { item.asInteger } { item.asFloat }
	}

	*write { |item| ^String.streamContents { |stream| this.writeOn(stream, item) } }

	*writeOn { |stream, item|
		case
		{ item.isFloat } { stream << item.asStringPrec(17) }
		{ item.isInteger or: { item.isKindOf(Boolean) } } { stream << item }
		{ item.isNil } { stream << "null" }
		{ item.isString or: { item.isKindOf(Symbol) } } { this.writeText(stream, item.asString) }
		{ item.isKindOf(Dictionary) } {
			stream << "{";
			this.sortedKeys(item).do { |key, index|
				if(index > 0) { stream << "," };
				this.writeText(stream, key.asString);
				this.writeOn(stream << ":", item[key])
			};
			stream << "}"
		}
		{ item.isSequenceableCollection } {
			stream << "[";
			item.do { |each, index| this.writeOn(if(index > 0) { stream << "," } { stream }, each) };
			stream << "]"
		}
		{ FluidmlError(\badargs, "load takes Dictionaries, Arrays, numbers and text, not %".format(item)).throw }
	}

	// A Dictionary has no order, and a set's rows do. Shorter keys come first, so that 2 precedes 10.
	*sortedKeys { |dictionary|
		^dictionary.keys.asArray.collect { |key| [key.asString, key] }
		.sort { |a, b| if(a[0].size == b[0].size) { a[0] <= b[0] } { a[0].size < b[0].size } }
		.collect(_.at(1))
	}

	*writeText { |stream, text|
		stream.put($");
		text.do { |char|
			case
			{ char == $" or: { char == $\\ } } { stream.put($\\); stream.put(char) }
			{ char.ascii.inclusivelyBetween(0, 31) } { stream << "\\u" << char.ascii.asHexString(4) }
			{ stream.put(char) }
		};
		stream.put($")
	}
}

// Private.
FluidmlBase64 {
	classvar digits, values;

	*initClass {
		digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
		values = Array.newClear(128);
		digits.do { |digit, value| values[digit.ascii] = value }
	}

	*encode { |bytes|
		var text = String.new(bytes.size * 4 div: 3 + 4), held = 0, bits = 0;
		bytes.do { |char|
			held = (held & 255) << 8 | (char.ascii & 255);
			bits = bits + 8;
			while { bits >= 6 } {
				bits = bits - 6;
				text = text.add(digits[held >> bits & 63])
			}
		};
		if(bits > 0) { text = text.add(digits[held << (6 - bits) & 63]) };
		^text ++ String.fill(text.size.neg % 4, $=)
	}

	*decode { |text|
		var bytes = String.new(text.size), held = 0, bits = 0;
		text.do { |digit|
			if(digit != $=) {
				held = (held & 255) << 6 | values[digit.ascii];
				bits = bits + 6;
				if(bits >= 8) {
					bits = bits - 8;
					bytes = bytes.add((held >> bits & 255).asAscii)
				}
			}
		};
		^bytes
	}
}
